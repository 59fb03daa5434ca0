package record

import (
	"context"
	"runtime/debug"

	"ocx/internal/throttle"
	"ocx/internal/tool"
)

// largeInMemory is how much of its files a request may hold without a turn.
const largeInMemory = 16 << 20

// A LargeTurn is one request's claim to hold large files in memory. A project's requests take turns at
// that, so the server's memory does not grow with the number of runs that commit them.
type LargeTurn struct {
	places throttle.Places
	bytes  int64
	taken  bool
}

// LargeTurn returns a turn that has not begun. The caller must end it.
func (r *Record) LargeTurn() *LargeTurn { return &LargeTurn{places: r.largeTurns} }

// Add is called before the request takes that many more bytes of memory. Once they are many, it waits for the turn.
func (t *LargeTurn) Add(ctx context.Context, bytes int64) error {
	t.bytes += bytes
	if t.taken || t.bytes <= largeInMemory {
		return nil
	}
	if err := t.places.Take(ctx); err != nil {
		return tool.Errorf(tool.Unavailable, "waiting for another large file to be stored: %w", err)
	}
	t.taken = true
	return nil
}

// End lets the next request have its turn. The caller must hold the files no longer.
func (t *LargeTurn) End() {
	if !t.taken {
		return
	}
	debug.FreeOSMemory() // Or else the next one's files would come on top of these.
	t.places.Leave()
	t.taken = false
}
