package record

import (
	"context"

	"ocx/internal/authority"
	"ocx/internal/protocol"
)

// Limits returns the limits that a claim would be granted, for a node that must ask a scheduler for room first.
func (r *Record) Limits(ctx context.Context, node string, claim protocol.Claim) (protocol.Limits, error) {
	run, err := r.heldBy(ctx, node, claim.Attempt)
	if err != nil {
		return protocol.Limits{}, err
	}
	if _, owed := run.owed(); owed || !run.State.Claimable() || run.State.Attempt != claim.Number {
		return protocol.Limits{}, notOffered(run) // The node's list is stale, and a job would be wasted.
	}
	spec, err := r.Spec(ctx, run)
	if err == nil && run.Trust == authority.Isolated {
		spec, err = isolate(spec, claim)
	}
	return spec.Limits, err
}

// takes reports whether a node's word fits the run as it stands. Word that it is queued can come late.
// A watcher's can come before its `started`.
func (r *Record) takes(ctx context.Context, run Run, p protocol.Progress) (bool, error) {
	if !run.State.Claimable() || run.State.Attempt != p.Number {
		return p.Activity != protocol.Queued && run.runningAs(p.Attempt), nil
	}
	opened, err := r.Vault.Logged(ctx, openKey(run))
	won := opened.Owner != ""
	return err == nil && won != (p.Activity == protocol.Queued), err
}
