package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"os"

	"ocx/internal/protocol"
	"ocx/internal/runstate"
)

// A past is what this machine has done about an attempt that the server says is waiting. The two
// differ when the server has been restored from a backup, and for a moment when its list is stale.
type past int

const (
	unknown past = iota
	unstarted
	started
)

func (l *loop) startedHere(e *entry, offer protocol.Offer) bool {
	if e.past == unknown {
		claim, _ := runstate.For(l.root, offer.Run).Claim().Load() // a watcher refuses one that is damaged
		e.past = unstarted
		if claim.Granted && claim.Number >= offer.Attempt || claim.ID == "" && (offer.InDoubt || offer.Attempt > 0) && runstate.Forgotten(l.root, offer.Run) {
			e.past = started
		}
	}
	return e.past == started
}

// replay puts an attempt that has been and gone back on the record, and starts nothing.
func (j job) replay(ctx context.Context, attempt protocol.Attempt) error {
	if err := j.recover(ctx); err != nil {
		return err
	}
	if !j.folder.Claim().Exists() {
		claim := runstate.Claim{Claim: protocol.Claim{Attempt: attempt, ID: rand.Text()}, Granted: true, Concluded: true}
		ended := protocol.Ended{Outcome: protocol.Lost, Why: "It ran here before the server was restored, and its result is no longer kept."}
		if err := errors.Join(os.MkdirAll(string(j.folder), 0o700), j.folder.Claim().Jot(claim),
			j.folder.Ending().Jot(runstate.Ending{Attempt: attempt, Ended: ended})); err != nil {
			return err
		}
	}
	if !j.folder.Reclaim(ctx, j.server, j.log, attempt) {
		return nil
	}
	return j.conclude(ctx, attempt)
}

// conclude ends an attempt that has no watcher, as the run last ended here, or else as lost.
func (j job) conclude(ctx context.Context, attempt protocol.Attempt) error {
	report := protocol.Report{Attempt: attempt, Ended: new(lost())}
	claim, err := j.folder.Claim().Load()
	if err != nil || !claim.Granted || claim.Number < attempt.Number {
		return runstate.Send(ctx, j.server, j.log, report)
	}
	if mark, err := j.folder.Ending().Load(); err == nil && mark.Attempt == claim.Attempt {
		report.Ended = &mark.Ended
	}
	report.Output = j.folder.Output(claim, *report.Ended)
	send := func() error { return runstate.Send(ctx, j.server, j.log, report) }
	if err := j.folder.WithLogs(ctx, j.server, j.log, report, send); err != nil {
		return err
	}
	if claim.Attempt != attempt {
		// A restored server has forgotten the later attempts, and will give their numbers out again.
		claim.Attempt, err = attempt, j.folder.Ending().Jot(runstate.Ending{Attempt: attempt, Ended: *report.Ended})
	}
	claim.Concluded = true
	return errors.Join(err, j.folder.Claim().Jot(claim))
}
