package record

import (
	"context"

	"ocx/internal/protocol"
)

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
