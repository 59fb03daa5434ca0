package record

import (
	"context"
	"sync"
	"time"

	"ocx/internal/fossil"
)

// pushPatience bounds one push. Fossil gives up on a locked repository long before.
const pushPatience = 10 * time.Minute

// A pusher hands writes to Fossil one push at a time, since Fossil would only sleep on its lock.
// Writes of one sender that arrive meanwhile share the next push.
type pusher struct {
	turn sync.Mutex // held during a push

	mu    sync.Mutex       // guards the fields below
	loads map[string]*load // by login: what waits for its turn
	last  time.Time        // the last date given out
}

type load struct {
	blobs []fossil.Blob
	done  chan struct{}
	err   error // set before done is closed
}

func (p *pusher) push(ctx context.Context, repo *fossil.Repo, login string, blobs []fossil.Blob) error {
	p.mu.Lock()
	l, joined := p.loads[login]
	if !joined {
		if p.loads == nil {
			p.loads = map[string]*load{}
		}
		l = &load{done: make(chan struct{})}
		p.loads[login] = l
	}
	l.blobs = append(l.blobs, blobs...)
	p.mu.Unlock()
	if joined {
		<-l.done
		return l.err
	}

	p.turn.Lock()
	defer p.turn.Unlock()
	p.mu.Lock()
	delete(p.loads, login)
	p.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, pushPatience)
	defer cancel()
	l.err = repo.PushNamed(ctx, login, l.blobs)
	close(l.done)
	return l.err
}

// now returns a date for a new artifact. No two are alike, so equal words make two posts, and
// Fossil's pages, which sort by date, keep their order.
func (p *pusher) now() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now().UTC().Truncate(time.Millisecond)
	if ahead := p.last.Sub(now); ahead >= 0 && ahead < time.Minute {
		now = p.last.Add(time.Millisecond)
	}
	p.last = now
	return now
}
