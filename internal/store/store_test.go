package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestMigrations(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "odd ?#% name.db")
	steps := []string{`CREATE TABLE a(n); INSERT INTO a VALUES (1)`, `UPDATE a SET n = n + 1`, `UPDATE a SET n = 0; nonsense`}
	open := func(version int) (int, error) {
		db, err := Open(ctx, path, steps[:version])
		if err != nil {
			return 0, err
		}
		defer db.Close()
		return One[int](ctx, db, `SELECT n FROM a`)
	}
	for _, c := range [][2]int{{1, 1}, {2, 2}, {2, 2}} {
		if n, err := open(c[0]); n != c[1] || err != nil {
			t.Fatalf("at version %d: %d, %v", c[0], n, err)
		}
	}
	if _, err := open(1); !errors.Is(err, ErrNewer) {
		t.Errorf("an older release: %v", err)
	}
	if _, err := open(3); err == nil {
		t.Error("a broken migration passed")
	}
	if n, err := open(2); n != 2 || err != nil {
		t.Errorf("after a failed migration: %d, %v", n, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
}

func TestAPoolKeepsOnlyTheConnectionsThatItUses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		db, err := Open(ctx, filepath.Join(t.TempDir(), "a.db"), []string{`CREATE TABLE a(x)`})
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		read := func(Conn) error { return Exec(ctx, db, `SELECT * FROM a`) }
		if err := db.Write(ctx, read); err != nil || db.Stats().OpenConnections != 2 {
			t.Fatalf("a read beside a write: %v, %+v", err, db.Stats())
		}
		for start := time.Now(); time.Since(start) < 3*maxIdle; time.Sleep(time.Second) {
			if err := read(db); err != nil {
				t.Fatal(err)
			}
		}
		if stats := db.Stats(); stats.OpenConnections != 1 || stats.MaxIdleTimeClosed != 1 {
			t.Errorf("after a read each second: %+v", stats)
		}
	})
}

func TestFlushDoesNotPassWhileTheLogIsHeld(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "a.db")
	open := func() *DB {
		db, err := Open(ctx, path, []string{`CREATE TABLE a(x); INSERT INTO a VALUES ('old')`})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { db.Close() })
		return db
	}
	db, reader := open(), open()
	// Now SQLite gives up on a reader at once, as it always does on another checkpoint.
	db.SetMaxOpenConns(1)
	reader.SetMaxOpenConns(1)
	err := errors.Join(Exec(ctx, db, `PRAGMA busy_timeout = 0`), Exec(ctx, reader, `BEGIN; SELECT * FROM a`), db.Change(ctx, `DELETE FROM a`))
	if err != nil {
		t.Fatal(err)
	}
	brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	if db.Flush(brief) == nil {
		t.Error("it passed, though a reader still has the old page")
	}
	if err := errors.Join(Exec(ctx, reader, `COMMIT`), db.Flush(ctx)); err != nil {
		t.Fatal(err)
	}
	if log, err := os.Stat(path + "-wal"); err != nil || log.Size() > 0 {
		t.Errorf("the log is not empty: %v, %v", log, err)
	}
}
