package record

import (
	"context"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/store"
)

// interruption waits for the first delivery after a place in the feed that interrupts. It has no line:
// it comes again in its turn.
func (r *Record) interruption(ctx context.Context, run Run, after int64) (feed protocol.Feed, err error) {
	err = r.waits.hold(ctx, run.Hash, never, func() (bool, error) {
		urgent, err := store.Rows(ctx, r.index, func(d *protocol.Delivery) []any { return []any{&d.ID, &d.Cause} }, `
			SELECT delivery.hash, cause FROM delivery JOIN post USING (seq)
			WHERE run = ? AND seq > ? AND post ->> 'control' = ? ORDER BY seq LIMIT ?`, run.Hash, after, protocol.Interrupt, feedLines)
		if err == nil {
			feed.Deliveries, err = r.feedOne(ctx, run, urgent)
		}
		return len(feed.Deliveries) > 0, err
	})
	return feed, err
}

// cause returns what a post counts as in the loop guards. An order to the watcher counts toward none.
func (p Post) cause() protocol.Cause {
	if p.Control.ForWatcher() {
		return protocol.FromEvent
	}
	return authority.Cause(p.Sender)
}
