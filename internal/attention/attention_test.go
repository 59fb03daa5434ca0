package attention

import (
	"strings"
	"testing"
	"time"

	"ocx/internal/protocol"
)

func TestOf(t *testing.T) {
	now := time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)
	refused := protocol.Trouble{Why: "the key is refused", Fix: "ocx secret key"}
	outage := protocol.Trouble{Why: "overloaded", Until: now.Add(time.Minute)}
	gone := protocol.Trouble{Why: "its machine is gone", Fix: "ocx forget"}
	lost := protocol.State{Phase: protocol.Paused, Lost: true, Attempt: 1}
	for _, c := range []struct {
		name   string
		change func(*Facts)
		want   string // its standing, and its fix
	}{
		{"idle", func(*Facts) {}, ""},
		{"asking", func(f *Facts) { f.Question = "Ship it?" }, "asking"},
		{"a refused key", func(f *Facts) { f.Progress.Trouble = refused }, "stuck ocx secret key"},
		{"stuck and asking", func(f *Facts) { f.Progress.Trouble, f.Question = refused, "Ship it?" }, "stuck ocx secret key"},
		{"an earlier attempt's trouble", func(f *Facts) { f.Progress.Trouble, f.State.Attempt = refused, 1 }, ""},
		{"paused by a person", func(f *Facts) { f.Progress.Trouble, f.State.Phase = refused, protocol.Paused }, ""},
		{"over", func(f *Facts) { f.State.Phase, f.Question = protocol.Over, "Ship it?" }, ""},
		{"an outage", func(f *Facts) { f.Progress.Trouble, f.Progress.Activity = outage, protocol.Blocked }, "waiting until 03:01 UTC"},
		{"at a prompt", func(f *Facts) { f.Progress.Activity, f.Progress.Detail = protocol.Blocked, "at a prompt" }, "stuck ocx status"},
		{"at a prompt that it asks about", func(f *Facts) { f.Progress.Activity, f.Question = protocol.Blocked, "Allow?" }, "asking"},
		{"idle on a silent machine", func(f *Facts) { f.Stranded = gone }, ""},
		{"a post waits for a silent machine", func(f *Facts) { f.Stranded, f.Undelivered = gone, 1 }, "stuck ocx forget"},
		{"an outage on a silent machine", func(f *Facts) { f.Stranded, f.Progress.Trouble = gone, outage }, "stuck ocx forget"},
		{"lost while idle", func(f *Facts) { f.State = lost }, ""},
		{"lost at work", func(f *Facts) { f.State, f.Progress.Activity = lost, protocol.Working }, "stuck ocx resume"},
		{"a lost script", func(f *Facts) { f.State, f.Session = lost, false }, "stuck ocx resume"},
		{"in a loop", func(f *Facts) { f.State.Strikes, f.State.Since = 3, now }, "stuck ocx logs"},
		{"out of its loop", func(f *Facts) { f.State.Strikes = 3 }, ""},
	} {
		f := Facts{Session: true, Now: now, State: protocol.State{Phase: protocol.Running, Since: now.Add(-time.Hour)}}
		f.Progress.Activity = protocol.Idle
		c.change(&f)
		a := Of(f)
		if got := strings.Join(strings.Fields(a.Standing()+" "+a.Fix), " "); got != c.want || (a.Why == "") != (c.want == "") {
			t.Errorf("%s: got %+v, want %q", c.name, a, c.want)
		}
	}
}
