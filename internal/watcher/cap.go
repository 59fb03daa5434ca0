package watcher

import (
	"context"
	"errors"
	"sync"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/runstate"
)

// askAllowance asks the server, for the gate, whether the run may spend more.
func (w *watcher) askAllowance(ctx context.Context, request protocol.AllowanceRequest) (protocol.Allowance, error) {
	request.Attempt = w.Attempt
	return w.Client.Allowance(ctx, request)
}

// holdAtCap keeps a turn that a cap on spending has cut short. The server has told the thread.
func (f *feed) holdAtCap(r result) {
	f.setBack(runstate.Setback{Trouble: protocol.Trouble{Why: r.trouble.Words, Until: r.trouble.Reset}, Capped: true})
}

// nextOrAllowed is nextInOrder, except that it returns an order to retry once the cap no longer holds the run.
func (f *feed) nextOrAllowed(ctx context.Context) (protocol.Delivery, error) {
	defer f.w.timeAtCap.start()()
	pause, cancel := context.WithCancelCause(ctx)
	var asking sync.WaitGroup
	asking.Go(func() {
		if f.w.gate.AwaitAllowance(pause) == nil {
			cancel(errPauseOver)
		}
	})
	d, err := f.nextInOrder(pause)
	cancel(nil)
	asking.Wait()
	if errors.Is(err, errPauseOver) {
		return protocol.Delivery{Control: protocol.Retry}, context.Cause(ctx)
	}
	return d, err
}

// awaitWall returns once the attempt has had its time, or with an error when ctx ends. The time for which
// a turn was held at a cap does not count, or a night's wait for an answer would end the run.
func (w *watcher) awaitWall(ctx context.Context, wall time.Duration) error {
	const leastStep = 100 * time.Millisecond
	began := time.Now()
	for left := wall; left > 0; left = wall + w.timeAtCap.total() - time.Since(began) {
		if err := retry.Sleep(ctx, max(left, leastStep)); err != nil {
			return err
		}
	}
	return nil
}

// A stopwatch adds up spells of time.
type stopwatch struct {
	mu     sync.Mutex // guards the rest
	since  time.Time  // zero while it stands
	before time.Duration
}

func (s *stopwatch) start() (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.since = time.Now()
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.before += time.Since(s.since)
		s.since = time.Time{}
	}
}

func (s *stopwatch) total() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.since.IsZero() {
		return s.before
	}
	return s.before + time.Since(s.since)
}
