package live

import (
	"context"
	"net/http"
	"time"

	"ocx/internal/retry"
)

// coalesce is the least time between two changes that a viewer is told of.
const coalesce = 250 * time.Millisecond

// events says "change" whenever what a page shows may have changed: at any new artifact, and at a
// watcher's word on the viewer's run, or on any if it names none. It also says so at once, for what
// happened between the page's making and its connecting.
func (h *Hub) events(ctx context.Context, w http.ResponseWriter, v *viewer) error {
	s, err := openStream(w)
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for err == nil {
		artifact, progress := h.record.NextArtifact(), h.record.NextProgress(v.run.Hash)
		if err = s.event("change", "", struct{}{}); err == nil {
			err = retry.Sleep(ctx, coalesce)
		}
		for quiet := true; quiet && err == nil; {
			select {
			case <-artifact:
				quiet = false
			case <-progress:
				quiet = false
			case <-beat.C:
				err = s.beat()
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
	}
	return nil
}
