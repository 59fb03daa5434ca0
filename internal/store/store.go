// Package store opens OCX's own SQLite files, and keeps their format versioned.
//
// A file's version is its user_version: the number of migrations that it has had. Files are in WAL
// mode, and a commit is on disk when it returns, except in a file opened with [OpenDerived].
// Transactions take the write lock at once, so what they read holds until they commit, also when
// several processes share the file.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"time"
)

// ErrNewer means that a later release wrote the file.
var ErrNewer = errors.New("a newer release of OCX wrote it; upgrade this one")

// Conn is a database or a transaction in one.
type Conn interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// DB is an open file.
type DB struct {
	*sql.DB
	writing chan struct{} // held during a transaction: queuing here is quicker than SQLite's sleeps
}

// Open opens or creates a file that only its owner can read, and applies the migrations it lacks.
func Open(ctx context.Context, path string, migrations []string) (*DB, error) {
	return open(ctx, path, "full", migrations)
}

// OpenDerived is [Open] for a file that can be made again. Its commits do not wait for the disk, so a
// power cut may undo the last of them.
func OpenDerived(ctx context.Context, path string, migrations []string) (*DB, error) {
	return open(ctx, path, "normal", migrations)
}

func open(ctx context.Context, path, synchronous string, migrations []string) (*DB, error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		err = f.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	pool, err := Pool(path, "_txlock=immediate&_pragma=journal_mode(wal)&_pragma=synchronous("+synchronous+")&_pragma=secure_delete(on)", 4)
	if err != nil {
		return nil, err
	}
	db := &DB{pool, make(chan struct{}, 1)}
	if err := db.Write(ctx, func(tx Conn) error { return migrate(ctx, tx, migrations) }); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	return db, nil
}

func migrate(ctx context.Context, tx Conn, migrations []string) error {
	version, err := One[int](ctx, tx, "PRAGMA user_version")
	if err != nil || version == len(migrations) {
		return err
	}
	if version > len(migrations) {
		return ErrNewer
	}
	for _, m := range migrations[version:] {
		if err := Exec(ctx, tx, m); err != nil {
			return err
		}
	}
	return Exec(ctx, tx, fmt.Sprintf("PRAGMA user_version = %d", len(migrations)))
}

// Write runs do in a transaction, and commits unless it fails.
func (db *DB) Write(ctx context.Context, do func(tx Conn) error) error {
	select {
	case db.writing <- struct{}{}:
		defer func() { <-db.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It fails only once the transaction is over.
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Change runs one statement as a transaction.
func (db *DB) Change(ctx context.Context, query string, args ...any) error {
	return db.Write(ctx, func(tx Conn) error { return Exec(ctx, tx, query, args...) })
}

// flushPatience bounds the wait for those who hold the log, as a connection bounds its wait for a lock.
const flushPatience = 30 * time.Second

// Flush puts every commit on disk, and leaves no old page in the log.
func (db *DB) Flush(ctx context.Context) error {
	for deadline := time.Now().Add(flushPatience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		// SQLite does not wait for another checkpoint, and tells of that in the row, not by an error.
		var busy bool
		if err := db.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, new(int), new(int)); err != nil || !busy {
			return err
		}
	}
	return errors.New("the change is made, but another process keeps it from being put on disk; make it again later")
}
