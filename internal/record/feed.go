package record

import (
	"context"
	"errors"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/store"
)

// One answer of a feed holds at most this many lines, and stops adding them at this size.
const (
	feedLines = 32
	feedBytes = 1 << 20
)

// deliver gives a post to each session that hears it, and notes each that owes a person an explanation.
func (x *indexer) deliver(ctx context.Context, p Post) error {
	runs, err := x.audience(ctx, p)
	if err == nil {
		runs, err = x.inEarshot(ctx, runs, p.Sender.Run)
	}
	if err != nil {
		return err
	}
	person, sessions := p.Sender.Party == authority.Person, 0
	for _, run := range runs {
		if !run.Session {
			continue
		}
		sessions++
		if run.Hash != p.Answers && !run.hears(p.Sender) {
			if person {
				err = errors.Join(err, x.noteUnheard(ctx, run, p))
			}
			continue
		}
		err = errors.Join(err, x.give(ctx, run, p.Seq, p.Hash, p.cause()))
		if person && run.State.Lost {
			run.State = run.State.OnResume(p.Time)
			err = errors.Join(err, x.saveRun(ctx, run))
		}
	}
	if err != nil || !person || sessions > 0 {
		return err
	}
	// Of the sessions that are over, only the newest answers, and only while none has taken its place.
	over, err := x.runs(ctx, `WHERE place = ? AND open = 0 AND run ->> 'session' ORDER BY seq DESC LIMIT 1`, p.Place.ID)
	if len(over) == 0 {
		return err
	}
	return x.noteUnheard(ctx, over[0], p)
}

// deliverEnd gives a run's final `ended` to the sessions with `ends`: those beside it, and its parent.
// The next holder of its seat is not among them.
func (x *indexer) deliverEnd(ctx context.Context, run Run, ended Post) error {
	listeners, err := x.runs(ctx, `WHERE (place = ? AND open = 1) OR (hash = ? AND open = 1)`, run.Place.ID, run.Sender.Run)
	if err == nil {
		listeners, err = x.inEarshot(ctx, listeners, run.Hash)
	}
	for _, l := range listeners {
		if l.Session && l.Ends && (l.Seat.Name == "" || l.Seat.Name != run.Seat.Name) {
			err = errors.Join(err, x.give(ctx, l, ended.Seq, ended.Hash, protocol.FromEvent))
		}
	}
	return err
}

func (x *indexer) give(ctx context.Context, run Run, seq int64, hash string, cause protocol.Cause) error {
	if run.Replaced {
		return nil
	}
	x.touched[run.Hash] = true
	return store.Exec(ctx, x.db, `INSERT OR IGNORE INTO delivery VALUES (?, ?, ?, ?)`, run.Hash, seq, hash, cause)
}

func (x *indexer) noteUnheard(ctx context.Context, run Run, p Post) error {
	x.touched[anyDue] = true
	return store.Exec(ctx, x.db, `INSERT INTO unheard VALUES (?, ?, ?)`, run.Hash, p.Hash, run.State.Phase == protocol.Over)
}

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
	err = r.waits.until(ctx, req.Run, protocol.LongPoll, func() (_ bool, err error) {
		next, err = store.Rows(ctx, r.index, func(d *protocol.Delivery) []any { return []any{&d.ID, &d.Cause, &d.PersonAhead} }, `
			SELECT hash, cause, seq < coalesce((SELECT max(seq) FROM delivery WHERE run = ?1 AND cause = 'person'), 0)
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
