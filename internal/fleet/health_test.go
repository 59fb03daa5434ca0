package fleet

import (
	"errors"
	"strings"
	"testing"
	"time"

	"ocx/internal/attention"
	"ocx/internal/protocol"
	"ocx/internal/record"
)

func TestFindingsOfASession(t *testing.T) {
	now := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	old := []record.Post{{Time: now.Add(-2 * time.Hour)}, {Time: now}}
	stuck := attention.Attention{Need: attention.Stuck, Why: "the key is refused", Fix: "ocx secret key < FILE"}
	for _, c := range []struct {
		name      string
		change    func(*sight)
		what, fix string
	}{
		{"well", func(*sight) {}, "", ""},
		{"never started", func(s *sight) { s.run = record.Run{} }, "not running", "ocx fleet up --bot api --session main"},
		{"down, with the cause told already", func(s *sight) { s.run, s.refusal = record.Run{}, errors.New("no key") }, "", ""},
		{"stuck", func(s *sight) { s.attention = stuck }, "api/main is stuck: the key is refused", "ocx secret"},
		{"waiting for its provider", func(s *sight) { s.progress.Activity, s.attention.Until = protocol.Blocked, now }, "", ""},
		{"no node", func(s *sight) { s.run.State.Phase = protocol.Waiting }, "waited for the node", "ocx daemon"},
		{"blocked", func(s *sight) { s.progress.Activity = protocol.Blocked }, "is blocked", "ocx status"},
		{"old mail", func(s *sight) { s.mail = old }, "2 in all, the oldest since 2027-01-01 10:00", "ocx restart api/main"},
		{"old mail, while busy", func(s *sight) { s.mail, s.progress.Activity = old, protocol.Working }, "", ""},
		{"new mail", func(s *sight) { s.mail = old[1:] }, "", ""},
		{"stale", func(s *sight) { s.stale = true }, "older settings", "ocx restart api/main"},
		{"nearly spent", func(s *sight) { s.tokens, s.spent.Total = 100, 90 }, "90 of the 100", "ocx restart api/main"},
		{"the day's nearly spent", func(s *sight) { s.run.TokensPerDay, s.spent.Today = 100, 95 }, "for the day", "ocx usage"},
	} {
		s := sight{bot: "api", session: "main", seat: "api/main"}
		s.run.Hash, s.run.State, s.progress.Activity = strings.Repeat("a", 64), protocol.State{Phase: protocol.Running, Since: now.Add(-time.Hour)}, protocol.Idle
		c.change(&s)
		var got findings
		got.ofSession(s, now)
		if len(got) != min(len(c.what), 1) || len(got) == 1 && (!strings.Contains(got[0].What, c.what) || !strings.Contains(got[0].Fix, c.fix)) {
			t.Errorf("%s: got %q, want %q and %q", c.name, got, c.what, c.fix)
		}
	}
}
