package watcher

import (
	"slices"
	"strings"
	"testing"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/redact"
	"ocx/internal/runstate"
)

var outageBegins = time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)

func TestPausesGrowAndEndAfterADay(t *testing.T) {
	var s runstate.Setback
	var pauses []time.Duration
	now := outageBegins
	for {
		next, goesOn := waitOut(s, "overloaded", now, time.Time{}, 0.5)
		if !goesOn {
			break
		}
		pauses = append(pauses, next.Trouble.Until.Sub(now))
		s = next
		now = next.Trouble.Until
	}
	if !slices.IsSorted(pauses) || pauses[0] != 5*time.Second || pauses[1] != 10*time.Second || pauses[len(pauses)-1] != 15*time.Minute {
		t.Errorf("the pauses are %v", pauses)
	}
	if lasted := now.Sub(outageBegins); lasted < 24*time.Hour || lasted > 24*time.Hour+15*time.Minute {
		t.Errorf("it gave up after %v", lasted)
	}
}

func TestTriesBeforeTheirTimeLengthenNoPause(t *testing.T) {
	var s runstate.Setback
	for range 20 {
		s, _ = waitOut(s, "overloaded", outageBegins, time.Time{}, 0.5)
	}
	if pause := s.Trouble.Until.Sub(outageBegins); pause > 10*time.Second {
		t.Errorf("after 20 tries at once, the pause is %v", pause)
	}
}

func TestRunsComeBackAfterAResetAndApart(t *testing.T) {
	for _, wait := range []time.Duration{0, time.Second, time.Minute, 5 * time.Hour} {
		reset := outageBegins.Add(wait)
		first, last := nextTry(0, outageBegins, reset, 0), nextTry(0, outageBegins, reset, 1)
		if apart := last.Sub(first); first.Before(reset) || apart < 2*time.Second || apart > 5*time.Minute {
			t.Errorf("with a reset in %v, runs come back from %v to %v", wait, first, last)
		}
	}
	if _, goesOn := waitOut(runstate.Setback{}, "spent", outageBegins, outageBegins.Add(25*time.Hour), 0); goesOn {
		t.Error("a reset more than a day away is waited for")
	}
}

func TestLinesThatWaitDoNotPileUp(t *testing.T) {
	post, later := protocol.PostLine("p", "bob", "Hello."), protocol.TickLine(outageBegins.Add(time.Hour))
	var lines []string
	for _, line := range []string{protocol.TickLine(outageBegins), post, "", post, later} {
		lines = withLine(lines, line)
	}
	if !slices.Equal(lines, []string{post, later}) {
		t.Errorf("got %q", lines)
	}
}

func TestAnAnswerIsWholeWhileItsProgramGoesOn(t *testing.T) {
	r := newReply(redact.New([]string{"secret-key"}))
	for _, printed := range []string{"It ends like the start of a sec", "The secret-key is out."} {
		_, _ = r.Write([]byte(printed))
		if got, want := r.take(), strings.ReplaceAll(printed, "secret-key", redact.Mark); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
