//go:build long

package e2e

import "testing"

func TestFleetCountsTheDaysTokensAcrossAClear(t *testing.T) {
	t.Parallel()
	service, _ := model(t)
	f := upFlock(t, service, "limits.tokens_per_day=2000", "process.env.THINK="+callModel)
	setSecret(t, f.Project, "key", canary)
	f.hatch("api")
	f.sh("api", "eval $THINK")
	f.until("api/main", "idle")
	f.change("session", "clear", "api", "main")
	f.sh("api", "eval $THINK")
	f.Said(f.mail("api", "More."), "spent its 2000 tokens for the day")
}
