package fossil

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/store"
)

// An Arrival says how a blob came to this repository. Unlike an artifact's own user and date, the
// sender cannot choose it. What was imported from git has no receipt, sender or time.
type Arrival struct {
	Hash    string
	Receipt int64
	Sender  string
	Time    time.Time // of the receipt
	Event   string    // Fossil's type of event, such as "ci", "f", "t", "w" or "g"; "" if there is none
	Private bool      // held for a moderator, or private

	// Incomplete marks a delta whose source has not come, or a check-in whose baseline has not, or a post
	// whose event has not. It keeps its receipt when that does come, so a reader must ask for it again.
	Incomplete bool
}

// LastReceipt returns the number of the newest receipt, or 0.
func (r *Repo) LastReceipt(ctx context.Context) (int64, error) { return lastReceipt(ctx, r.read) }

func lastReceipt(ctx context.Context, q store.Conn) (int64, error) {
	return value[int64](ctx, q, `SELECT coalesce(max(rcvid), 0) FROM rcvfrom`)
}

// Arrivals returns, oldest first, what came after the given receipt and either has an event or is
// incomplete; plain files are left out. It also returns the receipt to go on from.
func (r *Repo) Arrivals(ctx context.Context, after int64) (list []Arrival, last int64, err error) {
	err = r.snapshot(ctx, func(tx *sql.Tx) (err error) {
		if last, err = lastReceipt(ctx, tx); err == nil && last > after {
			list, err = arrivals(ctx, tx, `b.rcvid > ? AND (event != '' OR incomplete OR `+alone+`)`, after)
		}
		return err
	})
	for i := 0; i < len(list) && err == nil; i++ {
		err = r.markHalfWritten(ctx, &list[i])
	}
	return slices.DeleteFunc(list, func(a Arrival) bool { return a.Event == "" && !a.Incomplete }), last, err
}

// Arrival returns how any blob came. It fails with ErrNotFound for a phantom, and for what was
// rejected or shunned.
func (r *Repo) Arrival(ctx context.Context, hash string) (Arrival, error) {
	list, err := arrivals(ctx, r.read, `b.uuid = ?`, hash)
	if err == nil && len(list) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return Arrival{}, about("artifact", hash, err)
	}
	err = r.markHalfWritten(ctx, &list[0])
	return list[0], err
}

// Fossil 2.21's forum page commits a post's bytes first, and its event in a later transaction. Such a
// post is alone in its receipt. After halfWritten, the process that wrote it has failed.
const (
	alone       = `NOT EXISTS(SELECT 1 FROM blob other WHERE other.rcvid = b.rcvid AND other.rid != b.rid)`
	halfWritten = 10 * time.Minute
)

// markHalfWritten makes a post Incomplete while its event may still come.
func (r *Repo) markHalfWritten(ctx context.Context, a *Arrival) error {
	if a.Event != "" || a.Incomplete || time.Since(a.Time) > halfWritten {
		return nil
	}
	// A large file is alone in its receipt too, and reading it would hold up all that came after.
	if size, err := r.Size(ctx, a.Hash); err == nil && size >= LargeFile {
		return nil
	}
	content, err := r.Content(ctx, a.Hash)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if parsed, notOne := artifact.Parse(content); notOne == nil {
		a.Incomplete = parsed.Kind == artifact.Forum || parsed.Kind == artifact.Wiki
	}
	return err
}

func arrivals(ctx context.Context, q store.Conn, condition string, arg any) ([]Arrival, error) {
	fields := func(a *Arrival) []any {
		return []any{&a.Hash, &a.Receipt, &a.Sender, (*unixMilli)(&a.Time), &a.Event, &a.Private, &a.Incomplete}
	}
	// Subqueries in place of joins leave the planner no choice that stale statistics could spoil.
	return store.Rows(ctx, q, fields, `
		SELECT b.uuid, coalesce(b.rcvid, 0),
			coalesce((SELECT login FROM rcvfrom r CROSS JOIN user USING(uid) WHERE r.rcvid = b.rcvid), ''),
			(SELECT CAST(unixepoch(mtime, 'subsec') * 1000 AS INTEGER) FROM rcvfrom r WHERE r.rcvid = b.rcvid),
			coalesce((SELECT type FROM event WHERE objid = b.rid), '') AS event,
			NOT `+public+`,
			NOT `+readable+` OR EXISTS(SELECT 1 FROM orphan WHERE orphan.rid = b.rid) AS incomplete
		FROM blob b
		WHERE b.size >= 0 AND NOT EXISTS(SELECT 1 FROM shun WHERE shun.uuid = b.uuid) AND `+condition+`
		ORDER BY b.rcvid, b.rid`, arg)
}

// unixMilli scans milliseconds since 1970, and NULL as the zero time.
type unixMilli time.Time

func (t *unixMilli) Scan(src any) error {
	if ms, ok := src.(int64); ok {
		*t = unixMilli(time.UnixMilli(ms).UTC())
	}
	return nil
}
