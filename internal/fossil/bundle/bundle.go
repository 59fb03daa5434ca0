// Package bundle reads and writes the files of `fossil bundle`.
//
// A bundle is a SQLite database. Its table bconfig names the project, and bblob holds artifacts,
// each compressed, and whole or as a delta from another: one of the bundle, or one that the receiver holds.
//
// Whoever sends a bundle chose every byte of that database. So it is read on a connection of its
// own, with bounded memory and time, that writes nothing and takes no view, trigger or virtual table;
// only fixed queries run; and what they return is bounded by the size of the file.
package bundle

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/xfer"
)

const (
	maxItems  = 20000
	maxMemory = 64 << 20
	patience  = 10 * time.Second
)

// An Item is one artifact of a bundle.
type Item struct {
	Hash   string
	Source string // the artifact that Data is a delta from, or "" if Data is the whole
	Data   []byte
}

// Read returns a bundle's project code and its items, in the order in which their maker got them.
// Their data inflates to at most limit bytes in all. No hash has been checked.
func Read(ctx context.Context, file []byte, limit int) (project string, items []Item, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = withScratch(func(path string) (err error) {
		defer recoverOutOfMemory(&err)
		if err := os.WriteFile(path, file, 0o600); err != nil {
			return err
		}
		db, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(ctx, maxMemory), "file:"+path+"?mode=ro&immutable=1")
		if err != nil {
			return err
		}
		defer db.Close()
		db.SetInterrupt(ctx)
		if err := distrust(db, len(file)); err != nil {
			return err
		}
		err = each(db, `SELECT bcvalue FROM bconfig WHERE bcname = 'project-code' LIMIT 1`, func(row *sqlite3.Stmt) error {
			project = row.ColumnText(0)
			return nil
		})
		if err == nil {
			items, err = readItems(db, len(file), limit)
		}
		return err
	})
	return project, items, err
}

// recoverOutOfMemory makes an error of the panic by which the SQLite library tells that it has reached maxMemory.
func recoverOutOfMemory(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	if fmt.Sprint(cause) != "sqlite3: out of memory" { // The library does not export the value.
		panic(cause)
	}
	*err = fmt.Errorf("it is damaged: reading it takes more than %d MiB of memory", maxMemory>>20)
}

func distrust(db *sqlite3.Conn, size int) error {
	db.Limit(sqlite3.LIMIT_LENGTH, max(size, 1<<10))
	db.Limit(sqlite3.LIMIT_SQL_LENGTH, 4<<10) // The schema's statements too.
	_, defensive := db.Config(sqlite3.DBCONFIG_DEFENSIVE, true)
	_, schema := db.Config(sqlite3.DBCONFIG_TRUSTED_SCHEMA, false)
	_, views := db.Config(sqlite3.DBCONFIG_ENABLE_VIEW, false)
	if err := errors.Join(defensive, schema, views, db.Exec(`PRAGMA cell_size_check = on`)); err != nil {
		return err
	}
	// A virtual table has no root page, and a computed column is a hidden one.
	return each(db, `SELECT 1 FROM sqlite_schema s WHERE type != 'table' OR NOT rootpage
		OR EXISTS (SELECT 1 FROM pragma_table_xinfo(s.name) WHERE hidden)`, func(*sqlite3.Stmt) error {
		return errors.New("it holds more than plain tables")
	})
}

func readItems(db *sqlite3.Conn, size, limit int) (items []Item, err error) {
	hashes, sources := map[int64]string{}, map[int]int64{}
	err = each(db, `SELECT blobid, uuid, delta, data FROM bblob`, func(row *sqlite3.Stmt) error {
		item := Item{Hash: row.ColumnText(1)}
		if row.ColumnType(2) == sqlite3.INTEGER {
			sources[len(items)] = row.ColumnInt64(2)
		} else {
			item.Source = row.ColumnText(2)
		}
		packed := row.ColumnRawBlob(3)
		switch size -= len(packed); {
		case size < 0:
			return errors.New("its pages overlap")
		case len(items) == maxItems:
			return fmt.Errorf("it holds more than %d artifacts", maxItems)
		case !artifact.IsHash(item.Hash) || item.Source != "" && !artifact.IsHash(item.Source):
			return errors.New("it names an artifact by what is no hash")
		}
		if item.Data, err = xfer.Inflate(packed, limit); err != nil {
			return fmt.Errorf("artifact %.10s: %w", item.Hash, err)
		}
		hashes[row.ColumnInt64(0)], items, limit = item.Hash, append(items, item), limit-len(item.Data)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, id := range sources {
		if items[i].Source = hashes[id]; items[i].Source == "" {
			return nil, fmt.Errorf("artifact %.10s is a delta from a row that is not there", items[i].Hash)
		}
	}
	return items, nil
}

// Write returns a bundle of whole items.
func Write(ctx context.Context, project string, items []Item) (file []byte, err error) {
	err = withScratch(func(path string) error {
		db, err := sqlite3.OpenContext(ctx, path)
		if err != nil {
			return err
		}
		if err := errors.Join(fill(db, project, items), db.Close()); err != nil {
			return err
		}
		file, err = os.ReadFile(path)
		return err
	})
	return file, err
}

func fill(db *sqlite3.Conn, project string, items []Item) error {
	err := db.Exec(`PRAGMA page_size = 512; PRAGMA synchronous = off; BEGIN;
		CREATE TABLE bconfig(bcname TEXT, bcvalue ANY);
		CREATE TABLE bblob(blobid INTEGER PRIMARY KEY, uuid TEXT NOT NULL, sz INT NOT NULL, delta ANY, notes TEXT, data BLOB);
		INSERT INTO bconfig VALUES ('project-code', ` + sqlite3.Quote(project) + `)`)
	if err != nil {
		return err
	}
	insert, _, err := db.Prepare(`INSERT INTO bblob(uuid, sz, data) VALUES (?, ?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, item := range items {
		err := errors.Join(insert.BindText(1, item.Hash), insert.BindInt(2, len(item.Data)), insert.BindBlob(3, xfer.Compress(item.Data)), insert.Exec())
		if err != nil {
			return err
		}
	}
	return db.Exec(`COMMIT`)
}

func each(db *sqlite3.Conn, query string, do func(row *sqlite3.Stmt) error) error {
	rows, _, err := db.Prepare(query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Step() {
		if err := do(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func withScratch(use func(path string) error) error {
	dir, err := os.MkdirTemp("", "ocx-bundle-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return use(filepath.Join(dir, "bundle"))
}
