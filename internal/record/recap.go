package record

import (
	"context"
	"slices"

	"ocx/internal/protocol"
	"ocx/internal/store"
)

// A recap is for a conversation that may have been given up for its size, so it is small.
const (
	recapPosts    = 40
	recapPostSize = 4 << 10
	recapSize     = 32 << 10
)

// Recap returns the end of a session's conversation, oldest first: the posts that it was given, and its
// own. What it does not hear is left out, as it was then.
func (r *Record) Recap(ctx context.Context, node string, req protocol.FeedRequest) (protocol.Feed, error) {
	run, err := r.running(ctx, node, req.Attempt)
	if err != nil {
		return protocol.Feed{}, err
	}
	after, err := r.cursor(ctx, req.Run, req.After)
	if err != nil {
		return protocol.Feed{}, err
	}
	posts, err := store.Objects[Post](ctx, r.index, `SELECT post FROM post WHERE place = ?1
		AND (post ->> '$.sender.run' = ?2 OR seq <= ?3 AND EXISTS (SELECT 1 FROM delivery d WHERE d.run = ?2 AND d.seq = post.seq))
		ORDER BY seq DESC LIMIT ?4`, run.Place.ID, run.Hash, after, recapPosts)
	if err != nil {
		return protocol.Feed{}, err
	}
	var recap protocol.Feed
	size := 0
	for _, p := range posts {
		if p.Control.ForWatcher() {
			continue
		}
		words, _, err := r.Message(ctx, p.Hash)
		if err != nil {
			return protocol.Feed{}, err
		}
		line := protocol.Abridge(protocol.PostLine(p.Hash, p.Sender.Login, words), recapPostSize)
		size += len(line)
		if size > recapSize {
			break
		}
		recap.Deliveries = append(recap.Deliveries, protocol.Delivery{ID: p.Hash, Line: line})
	}
	slices.Reverse(recap.Deliveries)
	return recap, nil
}
