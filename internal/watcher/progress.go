package watcher

import (
	"context"
	"reflect"
	"sync"
	"time"

	"ocx/internal/protocol"
)

const tellAgain = 10 * time.Second

// A teller keeps the server's picture of the run up to date, without anything waiting for it.
type teller struct {
	news chan struct{} // holds a token while there may be something to send

	mu      sync.Mutex
	latest  protocol.Progress // guarded by mu
	setback protocol.Trouble  // why the last turn failed, until the next begins; guarded by mu
	atCap   protocol.Trouble  // why the gate keeps calls waiting; guarded by mu
	waiters []chan struct{}   // each is closed once the server has the picture as it stood when it was added; guarded by mu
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

// tellOfWait says what the run waits for, or with "" that it works again.
func (t *teller) tellOfWait(what string) {
	t.tell(func(p *protocol.Progress) {
		if p.Activity, p.Detail = protocol.Idle, what; what == "" {
			p.Activity = protocol.Working
		}
	})
}

func (t *teller) tellOfSetback(trouble protocol.Trouble) {
	t.tell(func(*protocol.Progress) { t.setback = trouble })
}

func (t *teller) tellOfCap(trouble protocol.Trouble) {
	t.tell(func(*protocol.Progress) { t.atCap = trouble })
}

func (t *teller) isSetBack() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.setback.Why != ""
}

// flush waits until the server has the picture as it stands.
func (t *teller) flush(ctx context.Context) error {
	heard := make(chan struct{})
	t.tell(func(*protocol.Progress) { t.waiters = append(t.waiters, heard) })
	select {
	case <-heard:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// send tells the server each new word. One that is lost is tried again after a while, unless a newer comes.
func (t *teller) send(ctx context.Context, to func(context.Context, protocol.Progress) error) {
	var sent protocol.Progress
	var waiters []chan struct{}
	for again := (<-chan time.Time)(nil); ; {
		select {
		case <-t.news:
		case <-again:
		case <-ctx.Done():
			return
		}
		waiters = append(waiters, t.takeWaiters()...)
		progress := t.picture()
		if !reflect.DeepEqual(progress, sent) && to(ctx, progress) != nil {
			sent = protocol.Progress{} // It may have been heard all the same.
			again = time.After(tellAgain)
			continue
		}
		sent = progress
		for _, heard := range waiters {
			close(heard)
		}
		waiters = nil
	}
}

func (t *teller) takeWaiters() []chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	waiters := t.waiters
	t.waiters = nil
	return waiters
}

func (t *teller) picture() protocol.Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	progress := t.latest
	if t.activity != "" && progress.Activity != protocol.Blocked {
		progress.Activity, progress.Detail = t.activity, t.detail
	}
	if t.setback.Why != "" {
		progress.Trouble = t.setback
		progress.SetBack = true
	}
	if t.atCap.Why != "" {
		progress.Trouble = t.atCap
	}
	if t.setback.Passing() || t.atCap.Why != "" {
		progress.Activity = protocol.Blocked
	}
	return progress
}
