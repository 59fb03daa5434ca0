package record

import (
	"context"

	"ocx/internal/store"
)

// Declined returns what the write door has turned down from a run: the reason, by hash. A clone
// offers an artifact for as long as the server lacks it, so the door has to remember not to ask again.
func (r *Record) Declined(ctx context.Context, run string) (map[string]string, error) {
	rows, err := store.Rows(ctx, r.index, func(row *[2]string) []any { return []any{&row[0], &row[1]} },
		`SELECT hash, why FROM declined WHERE run = ?`, run)
	declined := map[string]string{}
	for _, row := range rows {
		declined[row[0]] = row[1]
	}
	return declined, err
}

// Decline adds to what Declined returns.
func (r *Record) Decline(ctx context.Context, run string, reasons map[string]string) error {
	return r.index.Change(ctx, `REPLACE INTO declined SELECT ?, key, value FROM json_each(?)`, run, store.JSON{V: reasons})
}
