package record

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/store"
	"ocx/internal/vault"
)

const seatSchema = `
CREATE INDEX run_seat ON run(run ->> '$.seat.name', seq) WHERE run ->> '$.seat.name' IS NOT NULL;
`

// maxPatience bounds how long a replaced run may go on with its turn.
const maxPatience = 5 * time.Minute

// Seating is what the index knows of a run's seat.
type Seating struct {
	Seat     protocol.Seat `json:"seat,omitzero"`
	Follows  string        `json:"follows,omitempty"`  // the run that had the seat before
	Replaced bool          `json:"replaced,omitempty"` // another has it now
	Grace    time.Time     `json:"grace,omitzero"`     // until when it may go on with its turn
}

// seat gives a run its seat: the last holder is stopped. In a standing seat it hands on its deliveries;
// a temporary session's were about another task.
func (x *indexer) seat(ctx context.Context, run *Run, seat protocol.Seat) error {
	run.Seat, run.Head = seat, seat.Sponsor
	last, found, err := x.holder(ctx, seat.Name)
	if !found {
		return errors.Join(err, x.giveEarlyMail(ctx, *run))
	}
	run.Follows, last.Replaced, last.State = last.Hash, true, last.State.OnStop(run.Sender.Login, protocol.Stop{})
	if seat.Patient {
		last.Grace = run.Sent.Add(maxPatience)
	}
	return errors.Join(x.saveRun(ctx, last), x.stopChildren(ctx, last.Hash, run.Sender.Login),
		store.Exec(ctx, x.db, `UPDATE delivery SET run = ? WHERE run = ? AND ?`, run.Hash, last.Hash, run.Restart))
}

// giveEarlyMail gives a seat's first run the posts that have waited in its thread.
func (x *indexer) giveEarlyMail(ctx context.Context, run Run) error {
	early, err := store.Objects[Post](ctx, x.db, `SELECT post FROM post WHERE place = ?1 AND hash != ?1 ORDER BY seq`, run.Place.ID)
	for _, p := range early {
		if p.Kind == "" && run.hears(p.Sender) {
			err = errors.Join(err, x.give(ctx, run, p.Seq, p.Hash, p.cause()))
		}
	}
	return err
}

func (v view) holder(ctx context.Context, seat string) (Run, bool, error) {
	return store.Object[Run](ctx, v.db, `SELECT run FROM run WHERE run ->> '$.seat.name' = ? ORDER BY seq DESC LIMIT 1`, seat)
}

// Holder returns the newest run of a seat, over or not, and whether it has had one.
func (r *Record) Holder(ctx context.Context, seat string) (Run, bool, error) {
	return r.view().holder(ctx, seat)
}

// Holders returns every run that a seat has had, oldest first.
func (r *Record) Holders(ctx context.Context, seat string) ([]Run, error) {
	return r.view().runs(ctx, `WHERE run ->> '$.seat.name' = ? ORDER BY seq`, seat)
}

// WriteOnce writes a unless something has been written under that key, and returns the hash of what was.
func (r *Record) WriteOnce(ctx context.Context, key string, s authority.Sender, a *artifact.Artifact) (string, error) {
	written, err := r.once(ctx, key, "", s, a)
	return written.Hash, err
}

// hears is authority.Hears for a run that may have a seat. A bot's sessions share a login, and still
// hear each other; but none hears the last words of the run that it replaced.
func (run Run) hears(s authority.Sender) bool {
	if run.Seat.Name == "" || s.Run == "" {
		return authority.Hears(run.Run, run.State.User, s)
	}
	return s.Run != run.Follows && authority.Hears(run.Run, "", s)
}

// givenBefore returns the last delivery that other machines may have given: to the run itself if it has
// moved, or else to the runs before it in its standing seat.
func (r *Record) givenBefore(ctx context.Context, hash string) (string, error) {
	for {
		run, _, err := r.view().run(ctx, hash)
		if run.State.Moved {
			if progress, err := r.Vault.Progress(ctx, hash); progress.Delivery != "" || err != nil {
				return progress.Delivery, err
			}
		}
		if hash = run.Follows; hash == "" || !run.Restart {
			return "", err
		}
		if progress, err := r.Vault.Progress(ctx, hash); progress.Delivery != "" || err != nil {
			return progress.Delivery, err
		}
	}
}

// inGrace reports whether a replaced run is still in the turn that it may finish.
func (r *Record) inGrace(ctx context.Context, run Run) (bool, error) {
	if time.Now().After(run.Grace) {
		return false, nil
	}
	progress, err := r.Vault.Progress(ctx, run.Hash)
	return progress.Activity == protocol.Working, err
}

// A seat's mail leaves by one of two ways. Whichever logs a delivery's key first has it.
const (
	byFeed = "feed"
	byHand = "hand"
)

func mailKey(run Run, hash string) string { return fmt.Sprintf("mail/%s/%s", run.Seat.Name, hash) }

// take reports whether a delivery goes that way. One that is taken by hand is a delivery no more.
func (r *Record) take(ctx context.Context, run Run, hash, way string) (bool, error) {
	taken, err := r.Vault.Log(ctx, vault.Once{Key: mailKey(run, hash), Owner: way})
	if err == nil && taken.Owner == byHand {
		err = r.index.Change(ctx, `DELETE FROM delivery WHERE run = ? AND hash = ?`, run.Hash, hash)
	}
	return taken.Owner == way, err
}

// Unanswered returns the posts that a seat's holder has yet to be given, or is at work on, oldest first.
func (r *Record) Unanswered(ctx context.Context, run Run) ([]Post, error) {
	progress, err := r.Vault.Progress(ctx, run.Hash)
	if err != nil {
		return nil, err
	}
	after, err := r.cursor(ctx, run.Hash, progress.Delivery)
	if err != nil {
		return nil, err
	}
	return store.Objects[Post](ctx, r.index, `SELECT post FROM delivery JOIN post USING (seq) WHERE run = ? AND seq > ? ORDER BY seq`, run.Hash, after)
}

// Mail returns those of them that are not yet on their way to it.
func (r *Record) Mail(ctx context.Context, run Run) (mail []Post, err error) {
	posts, err := r.Unanswered(ctx, run)
	for _, p := range posts {
		if taken, err := r.Vault.Logged(ctx, mailKey(run, p.Hash)); err != nil {
			return nil, err
		} else if taken.Key == "" && !p.Control.ForWatcher() {
			mail = append(mail, p)
		}
	}
	return mail, err
}

// TakeMail reports whether the caller may hand a post to a seat's holder. If so, its feed never will.
func (r *Record) TakeMail(ctx context.Context, run Run, post string) (bool, error) {
	return r.take(ctx, run, post, byHand)
}

// feedOne cuts a seat's next deliveries down to the first that has not been taken by hand, so that
// the rest can still be.
func (r *Record) feedOne(ctx context.Context, run Run, next []protocol.Delivery) ([]protocol.Delivery, error) {
	for i, d := range next {
		if ours, err := r.take(ctx, run, d.ID, byFeed); ours || err != nil {
			return next[i : i+1], err
		}
	}
	return nil, nil
}
