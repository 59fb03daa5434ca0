package watcher

import (
	"cmp"
	"context"
	"errors"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/retry"
)

// listenAfter spares the server a call for each wait that is over at once.
const listenAfter = 500 * time.Millisecond

var errInterrupted = errors.New("a post has interrupted it")

// unlessInterrupted calls do, and cuts it short with errInterrupted when an interrupting post comes
// after the delivery named. The feed then goes straight on to that post. Only a bot is interrupted.
func (f *feed) unlessInterrupted(ctx context.Context, after string, do func(context.Context) error) error {
	if f.w.grant.Run.Seat == nil {
		return do(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	by := make(chan string, 1)
	go func(after string) {
		by <- f.w.awaitInterruption(ctx, after)
		cancel(errInterrupted)
	}(cmp.Or(f.urgent, after, f.cursor.After))
	err := do(ctx)
	cancel(nil)
	f.urgent = cmp.Or(<-by, f.urgent)
	return err
}

// awaitInterruption returns the ID of the next interrupting post, or "" once ctx has ended.
func (w *watcher) awaitInterruption(ctx context.Context, after string) string {
	for retry.Sleep(ctx, listenAfter) == nil {
		answer, _ := retry.Do(ctx, w.Log, "ask for interruptions", func() (protocol.Feed, error) { // it fails only with ctx
			return w.Client.Feed(ctx, protocol.FeedRequest{Attempt: w.Attempt, After: after, ForInterrupt: true})
		})
		if len(answer.Deliveries) > 0 {
			return answer.Deliveries[0].ID
		}
	}
	return ""
}

// next waits for the delivery that is due a turn. Those that an interruption has overtaken get none, nor
// do those that come while the session waits for its provider: their lines are kept for the next turn.
func (f *feed) next(ctx context.Context) (protocol.Delivery, error) {
	for {
		d, err := f.nextOrRetry(ctx)
		overtaken := f.urgent != "" && d.ID != f.urgent && d.ID+d.Line != ""
		switch {
		case err != nil || !overtaken && !f.comesTooEarly(d):
			return d, err
		case d.Control == protocol.Retry:
		case d.Control.ForWatcher():
			if err := f.w.reports.note(d.Control.Note(d.ID, errInterrupted.Error())); err != nil {
				return d, err
			}
		default:
			f.cursor.Unanswered = withLine(f.cursor.Unanswered, d.Line)
		}
		if err := f.taken(d); err != nil {
			return d, err
		}
	}
}
