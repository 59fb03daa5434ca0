package upkeep

import (
	"context"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// A member is a machine as one login's pool knows it.
type member struct{ login, clone string }

// forgetMachine frees the runs of a quiet machine, and then takes it out of its pools.
func forgetMachine(ctx context.Context, call *tool.Call, prefix string) (result forgetResult, err error) {
	r, admin, err := record.For(ctx, call)
	if err != nil {
		return result, err
	}
	placement, err := r.Placement(ctx)
	if err != nil {
		return result, err
	}
	open, err := r.OpenRuns(ctx)
	if err != nil {
		return result, err
	}
	gone, err := findQuiet(placement, open, prefix)
	if err != nil {
		return result, err
	}
	bound := slices.DeleteFunc(open, func(run record.Run) bool { return !slices.Contains(gone, member{run.Node, run.State.Clone}) })
	for _, run := range bound {
		if _, silent := placement.Silent(run); run.State.Phase == protocol.Running && !silent {
			short := protocol.Short(run.Hash)
			return result, tool.Errorf(tool.Conflict, "that machine has not gone: its daemon is quiet, but run %s has just been heard from it", short).
				WithFix("start ocx daemon there; or, to move its runs all the same, first: ocx stop --pause %s", short)
		}
	}
	for _, run := range bound {
		err := call.Change("free run "+protocol.Short(run.Hash)+" from that machine", func() error {
			freed, err := r.Unbind(ctx, admin, run)
			result.Runs = append(result.Runs, freedRun{run.Hash, freed.State.Phase})
			return err
		})
		if err != nil {
			return result, err
		}
	}
	for _, m := range gone {
		err := call.Change("forget "+protocol.Short(m.clone)+" of "+m.login, func() error { return r.ForgetMachine(ctx, m.login, m.clone) })
		if err != nil {
			return result, err
		}
	}
	return result, nil
}

// findQuiet returns the one quiet machine whose clone code begins so, once for each of its logins. A
// machine that was quiet for a week is in no pool, and is known only by the runs that are bound to it.
func findQuiet(placement record.Placement, open []record.Run, prefix string) ([]member, error) {
	quiet := map[member]bool{}
	for _, run := range open {
		quiet[member{run.Node, run.State.Clone}] = true
	}
	for _, m := range placement.Machines {
		quiet[member{m.Login, m.Clone}] = m.Quiet
	}
	var found []member
	for m, isQuiet := range quiet {
		if isQuiet && strings.HasPrefix(m.clone, strings.ToLower(prefix)) {
			found = append(found, m)
		}
	}
	if len(found) == 0 {
		return nil, tool.Errorf(tool.NotFound, "no quiet machine's clone code begins with %.64q", prefix).WithFix("ocx status")
	}
	if slices.ContainsFunc(found, func(m member) bool { return m.clone != found[0].clone }) {
		return nil, tool.Errorf(tool.Invalid, "several machines' clone codes begin with %s; give more digits", prefix)
	}
	return found, nil
}
