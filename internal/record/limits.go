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
func (run Run) takes(p protocol.Progress) bool {
	if p.Activity == protocol.Queued {
		return run.State.Claimable() && run.State.Attempt == p.Number
	}
	return run.runningAs(p.Attempt)
}
