package app

import (
	"context"
	"time"

	"ocx/internal/tool"
	"ocx/internal/tools/botkit"
)

// fleetPatience bounds the wait for the server's look at the bots.
const fleetPatience = 15 * time.Second

// askFleet returns what is wrong with the bots, if there is a server that shows them to the caller.
func askFleet(ctx context.Context, call *tool.Call) (faults []error) {
	server, err := call.Remote()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, fleetPatience)
	defer cancel()
	var report botkit.Report
	if err := server.Call(ctx, botkit.FleetHealth.Name, struct{}{}, &report); tool.KindOf(err) == tool.Internal {
		return []error{tool.Errorf(tool.Internal, "cannot look at the bots: %w", err).WithFix("ocx fleet health")}
	}
	for _, f := range report.Findings {
		faults = append(faults, &tool.Error{Kind: tool.Setup, Why: f.What, Fix: f.Fix})
	}
	return faults
}
