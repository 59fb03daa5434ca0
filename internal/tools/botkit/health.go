package botkit

import (
	"cmp"
	"context"
	"time"

	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// FleetHealth is the fleet's part of `health`.
var FleetHealth = tool.Define(tool.Spec{
	Name: "fleet_health", Group: group, Needs: "2",
	Doc: "Find what is wrong with the bots, each with the command that mends it. ocx health calls this.",
}, fleetHealth)

// Report is what is wrong with a fleet.
type Report struct {
	Findings []fleet.Finding `json:"findings" doc:"if there are any, the exit status is 1"`

	Retired []protocol.CacheOwner `json:"retired,omitempty" doc:"whose caches a node no longer needs"`
}

func fleetHealth(ctx context.Context, call *tool.Call, _ struct{}) (Report, error) {
	findings, err := fleet.Health(ctx, record.Of(call), time.Now())
	retired, retiredErr := fleet.RetiredCaches(ctx, record.Of(call))
	return Report{findings, retired}, cmp.Or(err, retiredErr)
}

// Failed makes the exit status 1.
func (r Report) Failed() bool { return len(r.Findings) > 0 }

// Show lists the findings.
func (r Report) Show(p *tool.Page) {
	if !r.Failed() {
		p.Good("Nothing is wrong with the bots.")
	}
	for _, f := range r.Findings {
		p.Bad("%s", f.What)
		p.Next(f.Fix, "mend it")
	}
}
