package record

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/store"
)

// anyDue is the topic that wakes when the server comes to owe the record a post.
const anyDue = "due"

// inFlight is how long a logged write is left to whoever logged it, before Settle takes it for abandoned.
const inFlight = 2 * time.Second

// Settle writes what the server owes the record: the `ended` of each run that is refused, or was
// stopped while no watcher held it; the note to each unheard person; and whatever a crash left unsent.
// One that cannot be written does not hold up the others.
func (r *Record) Settle(ctx context.Context) error {
	unsent, err := r.Vault.Unsent(ctx, time.Now().Add(-inFlight))
	for _, o := range unsent {
		err = errors.Join(err, r.finish(ctx, o))
	}
	if r.AlsoSettle != nil {
		err = errors.Join(err, r.AlsoSettle(ctx, r))
	}
	due, dueErr := r.view().runs(ctx, `WHERE due ORDER BY seq`)
	for _, run := range due {
		_, runErr := r.SettleRun(ctx, run.Hash)
		err = errors.Join(err, runErr)
	}
	notes, notesErr := store.Rows(ctx, r.index, func(n *unheard) []any { return []any{&n.run, &n.post, &n.over} }, `SELECT * FROM unheard ORDER BY rowid`)
	for _, n := range notes {
		err = errors.Join(err, r.explain(ctx, n))
	}
	return errors.Join(err, dueErr, notesErr)
}

// SettleRun writes the `ended` that the server owes a run, if it owes one, and returns the run as it then stands.
func (r *Record) SettleRun(ctx context.Context, hash string) (Run, error) {
	run, _, err := r.view().run(ctx, hash)
	e, owed := run.owed()
	if err != nil || !owed {
		return run, err
	}
	if _, err := r.End(ctx, run, e, protocol.Output{}); err != nil {
		return run, err
	}
	run, _, err = r.view().run(ctx, hash)
	return run, err
}

// unheard is a person's post that a session was not given.
type unheard struct {
	run, post string
	over      bool
}

// NotGiven begins the note to a person whom a session did not hear.
const NotGiven = "Not given to run "

func (r *Record) explain(ctx context.Context, n unheard) error {
	run, _, err := r.view().run(ctx, n.run)
	if err != nil {
		return err
	}
	why := fmt.Sprintf("it hears only %s.", protocol.Inline(authority.Audience(run.Run)))
	if n.over {
		why = fmt.Sprintf("it is over. To start it again here: `ocx rerun %s`", protocol.Short(run.Hash))
	}
	if _, err := r.tell(ctx, run, run.Hash+"/unheard/"+n.post, "", n.post, NotGiven+run.Hash+": "+why); err != nil {
		return err
	}
	return r.index.Change(ctx, `DELETE FROM unheard WHERE run = ? AND post = ?`, n.run, n.post)
}

// tuneEvery is how often Follow looks whether the repository has outgrown its statistics.
const tuneEvery = time.Minute

// Follow keeps the record caught up and settled until ctx ends, whoever writes to the repository.
func (r *Record) Follow(ctx context.Context, log *slog.Logger) {
	written, err := closedAfterWriting(ctx, r.Repo.Path)
	if err != nil {
		log.Warn("other clients' writes will be noticed up to a second late", "why", err)
	}
	// The tick catches a writer that keeps the file open, and retries what failed.
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for settle, failure, tuned := true, "", time.Now(); ; {
		due := r.waits.on(anyDue)
		err := r.CatchUp(ctx)
		if settle && err == nil {
			err = r.Settle(context.WithoutCancel(ctx)) // A CGI's following ends with its call, and nobody may come after it.
		}
		if time.Since(tuned) > tuneEvery && err == nil {
			tuned, err = time.Now(), r.Repo.Tune(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		if err != nil && err.Error() != failure {
			failure = err.Error()
			log.Error("cannot keep up with the repository", "why", err)
		}
		select {
		case <-written:
			settle = false
		case <-due:
			settle = true
		case <-tick.C:
			settle = true
		case <-ctx.Done():
			return
		}
	}
}
