package app

import (
	"context"
	"os"

	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
	"ocx/internal/tools/botkit"
	"ocx/internal/workspace"
)

// askFleet returns what is wrong with the bots, if there is a server that shows them to the caller.
func askFleet(ctx context.Context, call *tool.Call) (faults []error) {
	server, err := call.Remote()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, serverPatience)
	defer cancel()
	var report botkit.Report
	if err := server.Call(ctx, botkit.FleetHealth.Name, struct{}{}, &report); tool.KindOf(err) == tool.Internal {
		return []error{tool.Errorf(tool.Internal, "cannot look at the bots: %w", err).WithFix("ocx fleet health")}
	}
	for _, f := range report.Findings {
		faults = append(faults, &tool.Error{Kind: tool.Setup, Why: f.What, Fix: f.Fix})
	}
	for _, owner := range report.Retired {
		folder := workspace.CachesOf(root.Dir(call.Root), owner)
		if _, err := os.Lstat(folder); err == nil && runstate.IsHash(owner.Project) {
			faults = append(faults, tool.Errorf(tool.Setup, "%s is retired, and this machine still holds its memory and conversations; copy what you want to keep", owner.User).
				WithFix("rm -r %s", tool.Quote(folder)))
		}
	}
	return faults
}
