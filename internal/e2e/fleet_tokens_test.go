//go:build long

package e2e

import (
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/tool"
)

func TestFleetCountsTheDaysTokensAcrossAClear(t *testing.T) {
	t.Parallel()
	service, _ := model(t)
	f := upFlock(t, service, "limits.tokens_per_day=2000", "process.env.THINK="+callModel)
	setSecret(t, f.Project, "key", canary)
	f.hatch("api")
	ocxtest.AvoidMidnight()
	f.sh("api", "eval $THINK")
	f.until("api/main", "idle")
	f.change("session", "clear", "api", "main")
	f.sh("api", "eval $THINK")
	f.Said(f.mail("api", "More."), "spent its 2000 tokens for the day")
}

func TestFleetRenewsTokensOnlyByARestart(t *testing.T) {
	t.Parallel()
	service, calls := model(t)
	f := upFlock(t, service, "limits.tokens=2000", "process.env.THINK="+callModel)
	setSecret(t, f.Project, "key", canary)
	f.hatch("api")
	f.hatch("web")
	f.sh("api", "eval $THINK")
	f.until("api/main", "idle")
	f.sh("api", "ocx session clear api main")
	f.mail("api", "DO:eval $THINK; eval $THINK:OD")
	f.until("api/main", "down")
	if calls.Load() != 2 {
		t.Errorf("2,000 tokens paid for %d calls of 1,000", calls.Load())
	}

	const spent = "api/main has spent its 2000 tokens"
	ocxtest.Contains(t, f.sh("web", "ocx fleet up"), spent, "ocx restart api/main")
	f.Stops(tool.Refused, spent, "session", "clear", "api", "main")
	says(t, f.Project, "fleet health", spent)

	f.change("restart", "api")
	f.mail("api", "DO:eval $THINK; eval $THINK:OD")
	f.until("api/main", "down")
	if calls.Load() != 4 {
		t.Errorf("twice 2,000 tokens paid for %d calls of 1,000", calls.Load())
	}
}
