package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
)

// Exec runs a statement whose result does not matter.
func Exec(ctx context.Context, c Conn, query string, args ...any) error {
	_, err := c.ExecContext(ctx, query, args...)
	return err
}

// One returns the only column of a query's first row, or the zero value if there is no row.
func One[T any](ctx context.Context, c Conn, query string, args ...any) (T, error) {
	var v T
	err := c.QueryRowContext(ctx, query, args...).Scan(&v)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return v, err
}

// Rows returns every row of a query. columns says where in a T each column goes.
func Rows[T any](ctx context.Context, c Conn, columns func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := c.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var v T
		if err := rows.Scan(columns(&v)...); err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, rows.Err()
}

// Column returns the only column of every row of a query.
func Column[T any](ctx context.Context, c Conn, query string, args ...any) ([]T, error) {
	return Rows(ctx, c, func(v *T) []any { return []any{v} }, query, args...)
}

// Objects returns the only column, which holds JSON, of every row of a query.
func Objects[T any](ctx context.Context, c Conn, query string, args ...any) ([]T, error) {
	return Rows(ctx, c, func(v *T) []any { return []any{JSON{v}} }, query, args...)
}

// Object returns the first of Objects, and whether there is one.
func Object[T any](ctx context.Context, c Conn, query string, args ...any) (v T, found bool, err error) {
	all, err := Objects[T](ctx, c, query, args...)
	if len(all) == 0 {
		return v, false, err
	}
	return all[0], true, nil
}

// JSON stores V in a column as JSON. To scan, V must be a pointer.
type JSON struct{ V any }

// Value implements driver.Valuer.
func (j JSON) Value() (driver.Value, error) {
	b, err := json.Marshal(j.V)
	return string(b), err
}

// Scan implements sql.Scanner.
func (j JSON) Scan(column any) error {
	text, ok := column.(string)
	if !ok {
		return fmt.Errorf("a column of JSON holds a %T", column)
	}
	return json.Unmarshal([]byte(text), j.V)
}
