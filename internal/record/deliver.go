package record

import (
	"context"
	"errors"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/store"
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
		if l.Session && l.Ends && authority.HearsEnd(l.Run, run.Sender) && (l.Seat.Name == "" || l.Seat.Name != run.Seat.Name) {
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

// audience returns the open runs that could be given a post: those where it is, and the one that it
// answers. The holder of a standing seat is among them even when it is over.
func (v view) audience(ctx context.Context, p Post) ([]Run, error) {
	return v.runs(ctx, `WHERE (place = ? AND (open OR run ->> 'restart' AND run -> 'seat' NOT NULL) OR hash = ? AND open)
		AND run -> 'replaced' IS NULL ORDER BY seq`, p.Place.ID, p.Answers)
}
