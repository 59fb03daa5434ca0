package watcher

import (
	"context"
	"io"
	"os"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/runstate"
)

// signalSpread is how far apart the processes of one job may get a scheduler's signal.
const signalSpread = 500 * time.Millisecond

// tieToJob returns a context that also ends with the watcher's job, whose first process holds the
// other end of standard input.
func (w *watcher) tieToJob(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if w.InJob {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // Nothing is ever written.
			cancel()
		}()
	}
	return ctx, cancel
}

// toldToEnd returns how an attempt ends when its watcher gets a signal. In a job the report is left
// to the daemon, which can ask the scheduler why.
func (w *watcher) toldToEnd() error {
	if w.InJob {
		return errGone
	}
	return ending{Outcome: protocol.Lost, Why: "Its watcher was told to end."}
}

// awaitSignal keeps the end of a job from passing for the program's own doing. A scheduler signals
// all the processes of a job, and the program may be gone before the watcher has had its turn.
func (w *watcher) awaitSignal(life context.Context) {
	if w.InJob {
		_ = retry.Sleep(life, signalSpread) // The cause of life's end is read next.
	}
}

// takeSlot waits for a turn's slot. A job has its processors for as long as it lasts, and needs none.
func (w *watcher) takeSlot(ctx context.Context) (*runstate.Slot, error) {
	if w.InJob {
		return nil, nil
	}
	return runstate.TakeSlot(ctx, w.Root, w.Settings.Slots, w.Depth)
}
