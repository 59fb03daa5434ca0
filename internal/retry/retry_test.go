package retry

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"ocx/internal/tool"
)

func TestDoOutlastsAnOutageAndTellsItOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		back := time.Now().Add(time.Hour)
		got, err := Do(t.Context(), slog.New(slog.NewTextHandler(&log, nil)), "ask", func() (int, error) {
			if time.Now().Before(back) {
				return 0, tool.Errorf(tool.Unavailable, "away")
			}
			return 7, nil
		}, tool.Conflict)
		if late := time.Since(back); got != 7 || err != nil || late > longest {
			t.Errorf("got %d, %v, %v after the server was back", got, err, late)
		}
		if n := strings.Count(log.String(), "away"); n != 1 {
			t.Errorf("logged the outage %d times", n)
		}
	})
}

func TestDoGivesUp(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	conflict := func() (int, error) { return 0, tool.Errorf(tool.Conflict, "taken") }
	if _, err := Do(t.Context(), log, "ask", conflict, tool.Conflict); tool.KindOf(err) != tool.Conflict {
		t.Errorf("a final failure gave %v", err)
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	stopped := errors.New("stopped")
	cancel(stopped)
	if _, err := Do(ctx, log, "ask", conflict); !errors.Is(err, stopped) {
		t.Errorf("an ended context gave %v", err)
	}
}
