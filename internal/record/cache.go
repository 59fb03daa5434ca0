package record

import (
	"context"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/store"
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

// BotCacheOwner is [Record.CacheOwner] for the runs that the server has yet to send for a bot.
func (r *Record) BotCacheOwner(ctx context.Context, node, bot string) (protocol.CacheOwner, error) {
	var run Run
	var err error
	if run.Sender, err = r.Server(ctx, true); err != nil {
		return protocol.CacheOwner{}, err
	}
	key, err := r.view().cacheKey(ctx, run, protocol.Run{})
	return protocol.CacheOwner{Project: r.Repo.ProjectCode(), Node: node, Key: key, User: bot}, err
}

// cacheKey says whose caches a run gets. A run states its own pattern, so that counts only from an
// admin, and only if an admin saved that version of that page. What others' runs of an open pattern
// write is kept apart for each person.
func (v view) cacheKey(ctx context.Context, run Run, spec protocol.Run) (string, error) {
	own := "sender " + run.Sender.Login
	if run.Trust == authority.Open {
		return "page " + spec.Pattern.Name + " for " + run.Head, nil
	}
	if spec.Pattern == nil || !run.Sender.Admin() {
		return own, nil
	}
	saved, err := store.One[bool](ctx, v.db, `SELECT 1 FROM page WHERE name = ? AND trusted AND page ->> 'hash' = ?`, spec.Pattern.Name, spec.Pattern.Version)
	if !saved {
		return own, err
	}
	return "page " + spec.Pattern.Name, nil
}
