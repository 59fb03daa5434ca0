package record

import (
	"cmp"
	"context"

	"ocx/internal/protocol"
	"ocx/internal/store"
)

// One answer of a feed holds at most this many lines, and stops adding them at this size.
const (
	feedLines = 32
	feedBytes = 1 << 20
)

// Feed waits for a session's next deliveries.
func (r *Record) Feed(ctx context.Context, node string, req protocol.FeedRequest) (protocol.Feed, error) {
	run, err := r.heldBy(ctx, node, req.Attempt)
	if err != nil {
		return protocol.Feed{}, err
	}
	after, err := r.cursor(ctx, req.Run, req.After)
	if err != nil {
		return protocol.Feed{}, err
	}
	if req.ForInterrupt {
		return r.interruption(ctx, run, after)
	}
	var next []protocol.Delivery
	err = r.waits.hold(ctx, req.Run, never, func() (_ bool, err error) {
		// An order to retry frees the posts before it as a person's does, or it could never be reached.
		next, err = store.Rows(ctx, r.index, func(d *protocol.Delivery) []any { return []any{&d.ID, &d.Cause, &d.PersonAhead} }, `
			SELECT hash, cause, seq < coalesce((SELECT max(d.seq) FROM delivery d WHERE d.run = ?1 AND d.seq > ?2 AND (d.cause = 'person'
				OR EXISTS (SELECT 1 FROM post WHERE post.seq = d.seq AND post ->> 'control' = 'retry'))), 0)
			FROM delivery WHERE run = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3`, req.Run, after, feedLines)
		if len(next) > 0 && req.ForPerson && !next[0].PersonAhead && next[0].Cause != protocol.FromPerson {
			next = nil
		}
		if err == nil && run.Seat.Name != "" {
			next, err = r.feedOne(ctx, run, next)
		}
		return len(next) > 0, err
	})
	var feed protocol.Feed
	for size, i := 0, 0; err == nil && i < len(next) && size < feedBytes; i++ {
		err = r.fill(ctx, req.Run, &next[i])
		feed.Deliveries, size = next[:i+1], size+len(next[i].Line)
	}
	return feed, err
}

// cursor returns the place, in a run's deliveries, of the one with that hash. One that is not among
// them was lost in a restore, so the session has had all that the backup held.
// It is never before the place that it or its seat has reached elsewhere: another machine knows an older one, or none.
func (r *Record) cursor(ctx context.Context, run, hash string) (int64, error) {
	earlier, err := r.givenBefore(ctx, run)
	if hash = cmp.Or(hash, earlier); hash == "" || err != nil {
		return 0, err
	}
	seq, err := store.One[int64](ctx, r.index, `SELECT max(seq, coalesce((SELECT seq FROM delivery WHERE run = ?1 AND hash = ?3), 0))
		FROM delivery WHERE run = ?1 AND hash = ?2`, run, hash, earlier)
	if seq != 0 || err != nil {
		return seq, err
	}
	restored, err := r.Vault.Restored(ctx)
	return restored.Seq, err
}

// fill gives a delivery its line and its control.
func (r *Record) fill(ctx context.Context, session string, d *protocol.Delivery) error {
	p, isPost, err := r.view().post(ctx, d.ID)
	if err != nil {
		return err
	} else if !isPost {
		d.Line, err = r.codeLine(ctx, session, d.ID)
		return err
	}
	text, err := r.Text(ctx, d.ID)
	if d.Control = p.Control; p.Control != "" {
		text, _, _ = protocol.Read(text)
	}
	if len(text) > protocol.MaxPost {
		text = text[:protocol.MaxPost] + "\n[cut at the limit of " + protocol.Size(protocol.MaxPost).String() + "]"
	}
	d.Line = protocol.PostLine(d.ID, p.Sender.Login, text)
	return err
}

// Undelivered returns how many lines wait for a session after the one it was last given.
func (r *Record) Undelivered(ctx context.Context, run, last string) (int, error) {
	after, err := r.cursor(ctx, run, last)
	if err != nil {
		return 0, err
	}
	return store.One[int](ctx, r.index, `SELECT count(*) FROM delivery WHERE run = ? AND seq > ?`, run, after)
}

// Receivers returns the open sessions that are given a post.
func (r *Record) Receivers(ctx context.Context, p Post) ([]Run, error) {
	return r.view().runs(ctx, `WHERE place = ? AND open = 1 AND EXISTS (SELECT 1 FROM delivery d WHERE d.run = run.hash AND d.seq = ?)`, p.Place.ID, p.Seq)
}
