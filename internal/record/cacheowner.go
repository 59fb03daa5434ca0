package record

import (
	"context"

	"ocx/internal/protocol"
)

// CacheOwner returns whose caches a run is given.
func (r *Record) CacheOwner(ctx context.Context, run Run) (protocol.CacheOwner, error) {
	spec, err := r.Spec(ctx, run)
	if err != nil {
		return protocol.CacheOwner{}, err
	}
	key, err := r.view().cacheKey(ctx, run, spec)
	return protocol.CacheOwner{Project: r.Repo.ProjectCode(), Node: run.Node, Key: key, User: spec.Process.User}, err
}
