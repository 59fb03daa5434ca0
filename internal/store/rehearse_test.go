package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestRehearseChangesNothing(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "a.db")
	first, second := `CREATE TABLE a (x)`, `CREATE TABLE b (x); CREATE TABLE c (x)`
	if err := Rehearse(ctx, path, []string{first}); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("it made the file")
	}
	db, err := Open(ctx, path, []string{first})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := Rehearse(ctx, path, nil); !errors.Is(err, ErrNewer) {
		t.Errorf("an older release got %v", err)
	}
	if err := Rehearse(ctx, path, []string{first, second, `CREATE TABLE c (x)`}); err == nil {
		t.Error("a migration that fails passed")
	}
	if err := Rehearse(ctx, path, []string{first, second}); err != nil {
		t.Error(err)
	}
	if tables, err := One[int](ctx, db, `SELECT count(*) FROM sqlite_schema`); tables != 1 {
		t.Errorf("it left %d tables (%v)", tables, err)
	}
}
