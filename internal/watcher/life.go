package watcher

import (
	"context"
	"errors"
	"sync"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

// An ending is an error that says how the attempt ends. Any other error but a full disk ends it as failed.
type ending protocol.Ended

func (e ending) Error() string { return protocol.Ended(e).Summary() }

// errGone says that the watcher has nothing to report: the attempt has ended on the record, or its job has.
var errGone = errors.New("the server has ended the attempt")

// begin returns the attempt's life: a context that ends, with the reason as its cause, when the
// attempt is stopped, reaches its wall or loses its watcher. Over ends it with what the work returned,
// and settles the outcome.
func (w *watcher) begin(ctx context.Context) (life context.Context, over func(error) (ended protocol.Ended, gone bool)) {
	life, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	var once sync.Once
	end := func(cause error) {
		once.Do(func() {
			if !errors.Is(cause, errGone) {
				w.markEnding(outcome(cause))
			}
			cancel(cause)
		})
	}
	stopSignal := context.AfterFunc(ctx, func() { end(w.toldToEnd()) })
	var others sync.WaitGroup
	others.Go(func() { end(w.awaitOrders(life)) })
	if wall := w.grant.Run.Wall(); wall > 0 {
		others.Go(func() {
			if w.awaitWall(life, wall) == nil {
				end(ending{Outcome: protocol.AtLimit, Limit: "wall"})
			}
		})
	}
	return life, func(err error) (protocol.Ended, bool) {
		w.awaitSignal(life)
		stopSignal()
		end(err)
		others.Wait()
		cause := context.Cause(life)
		// A program that had finished when the stop came keeps its own outcome.
		if _, finished := errors.AsType[ending](err); finished && !errors.Is(cause, errGone) {
			cause = err
		}
		return outcome(cause), errors.Is(cause, errGone)
	}
}

func outcome(err error) protocol.Ended {
	if e, ok := errors.AsType[ending](err); ok {
		return protocol.Ended(e)
	}
	if diskFull(err) {
		// That is no fault of the run's, so it keeps its workspace and its place in its deliveries.
		return protocol.Ended{Outcome: protocol.Lost, Why: "Its node's disk is full: " + err.Error() + "\nTo mend it: make room there, and use ocx resume"}
	}
	return protocol.Ended{Outcome: protocol.Failed, Why: tool.Explain(err)}
}

func (w *watcher) markEnding(ended protocol.Ended) {
	if err := w.Folder.Ending().Jot(runstate.Ending{Attempt: w.Attempt, Ended: ended}); err != nil {
		w.Log.Error("cannot write the stop mark", "why", err) // it matters only if this watcher dies too
	}
}

// awaitOrders returns why the attempt must end, once the server says so. Meanwhile it answers summonses.
func (w *watcher) awaitOrders(ctx context.Context) error {
	if err := w.confirm(ctx); err != nil {
		return err
	}
	for {
		asked := time.Now()
		orders, err := retry.Do(ctx, w.Log, "ask for orders", func() (protocol.Orders, error) {
			return w.Client.Orders(ctx, w.Attempt)
		}, tool.NotFound, tool.Conflict)
		for _, summons := range orders.Summonses {
			w.links.busy.Go(func() { w.answer(summons) })
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case orders.Gone && w.Folder.Reclaim(ctx, w.Client, w.Log, w.Attempt):
			pace(ctx, asked) // a restored server had forgotten that it started
		case err != nil || orders.Gone:
			return errGone
		case orders.Asked != nil:
			return ending(orders.Asked.Ended())
		case orders.Limit != "":
			return ending{Outcome: protocol.AtLimit, Limit: orders.Limit}
		case len(orders.Summonses) == 0:
			pace(ctx, asked)
		}
	}
}

// pace keeps a long poll that came back empty at once, as from a server that is closing, from spinning.
func pace(ctx context.Context, asked time.Time) {
	_ = retry.Sleep(ctx, 100*time.Millisecond-time.Since(asked)) // the next call notices a cancel
}
