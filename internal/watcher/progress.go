package watcher

import (
	"context"
	"reflect"
	"sync"

	"ocx/internal/protocol"
)

// A teller keeps the server's picture of the run up to date, without anything waiting for it.
type teller struct {
	news chan struct{} // holds a token while there may be something to send

	mu     sync.Mutex
	latest protocol.Progress // guarded by mu
	// What a program on a terminal says of itself; guarded by mu.
	activity protocol.Activity
	detail   string
}

func newTeller(attempt protocol.Attempt) *teller {
	return &teller{news: make(chan struct{}, 1), latest: protocol.Progress{Attempt: attempt, Activity: protocol.Working}}
}

// tell changes the picture.
func (t *teller) tell(change func(*protocol.Progress)) {
	t.mu.Lock()
	change(&t.latest)
	t.mu.Unlock()
	select {
	case t.news <- struct{}{}:
	default:
	}
}

// send tries each new word once. An idle session repeats its word after each long poll, which mends
// one that was lost.
func (t *teller) send(ctx context.Context, to func(context.Context, protocol.Progress) error) {
	var sent protocol.Progress
	for {
		select {
		case <-t.news:
			t.mu.Lock()
			progress := t.latest
			if t.activity != "" && progress.Activity != protocol.Blocked {
				progress.Activity, progress.Detail = t.activity, t.detail
			}
			t.mu.Unlock()
			if !reflect.DeepEqual(progress, sent) && to(ctx, progress) == nil {
				sent = progress
			}
		case <-ctx.Done():
			return
		}
	}
}
