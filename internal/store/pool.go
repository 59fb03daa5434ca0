package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/url"
	"time"

	"github.com/ncruces/go-sqlite3"
	sqlite "github.com/ncruces/go-sqlite3/driver"
)

// maxPrepared bounds what queries that are put together at run time can make a connection keep.
const maxPrepared = 128

// maxIdle is how long an unused connection is kept. Only closing it gives back the memory that it has ever needed.
const maxIdle = time.Minute

// Pool returns up to size connections to a SQLite file. options is the query of its URI. A connection
// waits up to 30 seconds for a lock, since a large push holds one for several. It keeps the statements
// that it has prepared, since preparing takes longer than most queries.
func Pool(path, options string, size int) (*sql.DB, error) {
	name := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(30000)&" + options}
	c, err := new(sqlite.SQLite).OpenConnector(name.String())
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector{c})
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	pool.SetConnMaxIdleTime(maxIdle)
	return pool, nil
}

type connector struct{ driver.Connector }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := &connection{opened.(sqliteConn), map[string]*statement{}}
	// Otherwise SQLite plans a query again whenever its values change, if the file holds statistics.
	if _, err := conn.Raw().Config(sqlite3.DBCONFIG_ENABLE_QPSG, true); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

type sqliteConn interface {
	sqlite.Conn
	driver.Validator
	driver.ExecerContext
	driver.NamedValueChecker
}

// A connection needs no lock: package sql lets one goroutine use it at a time.
type connection struct {
	sqliteConn
	idle map[string]*statement // by query; one that is in use is not here
}

func (c *connection) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if s := c.idle[query]; s != nil {
		delete(c.idle, query)
		return s, nil
	}
	prepared, err := c.sqliteConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return &statement{prepared.(sqliteStmt), c, query}, nil
}

func (c *connection) Close() (err error) {
	for _, s := range c.idle {
		err = errors.Join(err, s.sqliteStmt.Close())
	}
	return errors.Join(err, c.sqliteConn.Close())
}

type sqliteStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
	driver.NamedValueChecker
}

type statement struct {
	sqliteStmt
	conn  *connection
	query string
}

// Close keeps the statement for the next such query. The driver has reset it and cleared its values.
func (s *statement) Close() error {
	if len(s.conn.idle) >= maxPrepared || s.conn.idle[s.query] != nil {
		return s.sqliteStmt.Close()
	}
	s.conn.idle[s.query] = s
	return nil
}
