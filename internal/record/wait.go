package record

import (
	"context"
	"sync"
	"time"

	"ocx/internal/tool"
)

// waits lets calls sleep until the index changes. A topic is a place's ID, a run's hash, anyRun or
// anyDue, so news in one thread wakes nobody in another.
type waits struct {
	mu     sync.Mutex
	topics map[string]chan struct{} // guarded by mu; each is closed and dropped when its topic wakes
}

// maxTopics is well above what a server's callers can wait on at once. Only a wake drops a topic, and
// that of a run which is over never gets one. So at this many all are woken, and those who still wait come back.
const maxTopics = 30_000

func (w *waits) on(topic string) <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.topics) >= maxTopics {
		w.wakeAll()
	}
	if w.topics == nil {
		w.topics = map[string]chan struct{}{}
	}
	if w.topics[topic] == nil {
		w.topics[topic] = make(chan struct{})
	}
	return w.topics[topic]
}

func (w *waits) wake(touched map[string]bool, all bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if all {
		w.wakeAll()
		return
	}
	for topic, changed := range touched {
		if c := w.topics[topic]; changed && c != nil {
			close(c)
			delete(w.topics, topic)
		}
	}
}

// wakeAll needs mu to be held.
func (w *waits) wakeAll() {
	for _, c := range w.topics {
		close(c)
	}
	w.topics = nil
}

// until calls ready now and each time the topic wakes, until it says yes or patience runs out.
func (w *waits) until(ctx context.Context, topic string, patience time.Duration, ready func() (bool, error)) error {
	if patience <= 0 {
		_, err := ready()
		return err
	}
	deadline := time.NewTimer(patience)
	defer deadline.Stop()
	for {
		woken := w.on(topic)
		if ok, err := ready(); ok || err != nil {
			return err
		}
		if news, err := sleep(ctx, woken, deadline.C); !news {
			return err
		}
	}
}

func sleep(ctx context.Context, woken <-chan struct{}, deadline <-chan time.Time) (news bool, err error) {
	defer tool.Waiting(ctx)()
	select {
	case <-woken:
		return true, nil
	case <-deadline:
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// Stir has every waiting call look again. What another process tells only the vault wakes nobody here.
func (r *Record) Stir() { r.waits.wake(nil, true) }
