package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
)

func TestKeptStatements(t *testing.T) {
	ctx := t.Context()
	pool, err := Pool(filepath.Join(t.TempDir(), "a.db"), "", 1)
	if err != nil {
		t.Fatal(err)
	}
	tx, err := pool.BeginTx(ctx, nil)
	if err != nil {
		t.Fatal(err)
	}
	const query = `SELECT n FROM a WHERE n > ? ORDER BY n`
	expect := func(when string, above int, want ...int) {
		t.Helper()
		if got, err := Column[int](ctx, tx, query, above); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", when, got, err, want)
		}
	}
	change := func(statements string) {
		t.Helper()
		if err := Exec(ctx, tx, statements); err != nil {
			t.Fatal(err)
		}
	}
	change(`CREATE TABLE a(n); INSERT INTO a VALUES (1), (2), (3)`)
	expect("at first", 0, 1, 2, 3)
	if _, err := One[int](ctx, tx, query, 0); err != nil {
		t.Fatal(err)
	}
	expect("after a query that was left half read", 1, 2, 3)

	outer, err := tx.QueryContext(ctx, query, 0)
	if err != nil {
		t.Fatal(err)
	}
	rows := 0
	for ; outer.Next(); rows++ {
		expect("inside the same query", 2, 3)
	}
	if rows != 3 || outer.Err() != nil {
		t.Errorf("the outer query gave %d rows, %v", rows, outer.Err())
	}

	change(`DROP TABLE a; CREATE TABLE a(other, n); INSERT INTO a VALUES (0, 7)`)
	expect("after a change of the schema", 0, 7)
	for i := range 2 * maxPrepared {
		if got, err := One[int](ctx, tx, fmt.Sprint("SELECT ", i)); got != i || err != nil {
			t.Fatalf("got %d, %v; want %d", got, err, i)
		}
	}
	if err := tx.Commit(); err != nil {
		t.Fatal(err)
	}
	if err := pool.Close(); err != nil {
		t.Errorf("closing: %v", err)
	}
}
