package record

import (
	"context"
	"errors"
	"fmt"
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
// stopped while no watcher held it; the `resume` of each lost build; the note to each unheard person;
// the close of each question about a cap; and whatever a crash left unsent. One that cannot be written does not hold up the others.
func (r *Record) Settle(ctx context.Context) error {
	unsent, err := r.Vault.Unsent(ctx, time.Now().Add(-inFlight))
	for _, o := range unsent {
		err = errors.Join(err, r.finish(ctx, o))
	}
	err = errors.Join(err, r.settleCaps(ctx))
	if r.AlsoSettle != nil {
		err = errors.Join(err, r.AlsoSettle(ctx, r))
	}
	due, dueErr := r.view().runs(ctx, `WHERE due ORDER BY seq`)
	for _, run := range due {
		if run.resumesByItself() {
			err = errors.Join(err, r.resumeBuild(ctx, run))
			continue
		}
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
