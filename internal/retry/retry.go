// Package retry waits out a server that is away.
package retry

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"ocx/internal/tool"
)

// The pause doubles from first to longest, which is short so that work goes on soon after the
// server is back.
const (
	first   = 25 * time.Millisecond
	longest = time.Second
)

// Do calls try until it succeeds, fails with one of the final kinds, or ctx ends. It logs each new
// failure once.
func Do[T any](ctx context.Context, log *slog.Logger, what string, try func() (T, error), final ...tool.Kind) (T, error) {
	told := ""
	for pause := first; ; pause = min(2*pause, longest) {
		result, err := try()
		switch {
		case err == nil || slices.Contains(final, tool.KindOf(err)):
			return result, err
		case ctx.Err() == nil && err.Error() != told:
			told = err.Error()
			log.Warn("cannot "+what+"; trying again", "why", told)
		}
		// The jitter keeps a node's watchers from coming back all at once.
		if err := Sleep(ctx, pause/2+rand.N(pause/2)); err != nil {
			return result, err
		}
	}
}

// Sleep waits for d. If ctx ends first, it returns the cause.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}
