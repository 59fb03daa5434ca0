package record

import (
	"context"
	"sync"
	"time"

	"ocx/internal/protocol"
)

type beatKey struct{}

// Holding returns a context in which a watcher's poll stays open for as long as there is nothing to tell.
// Within each [protocol.LongPoll] it calls beat, which shows the caller that the link is alive.
func Holding(ctx context.Context, beat func() error) context.Context {
	return context.WithValue(ctx, beatKey{}, beat)
}

// hold is until for a watcher's poll. Only news has it look again. At each beat it ends if renew says so.
func (w *waits) hold(ctx context.Context, topic string, renew func() bool, ready func() (bool, error)) error {
	beat, holding := ctx.Value(beatKey{}).(func() error)
	timer := time.NewTimer(untilBeat())
	defer timer.Stop()
	for {
		woken := w.on(topic)
		if ok, err := ready(); ok || err != nil {
			return err
		}
		for {
			if news, err := sleep(ctx, woken, timer.C); news {
				break
			} else if err != nil || !holding || renew() {
				return err
			}
			if err := beat(); err != nil {
				return err
			}
			timer.Reset(untilBeat())
		}
	}
}

// untilBeat makes beats fall together, since a processor that is awake already takes a fraction of the time for each.
func untilBeat() time.Duration {
	return time.Until(time.Now().Add(protocol.LongPoll).Truncate(protocol.LongPoll / 2))
}

func never() bool { return false }

// polls keeps track of those for orders. One that is held proves nothing about its watcher, whose link
// may have died without a word.
type polls struct {
	newest sync.Map // by poller: its latest poll's mark
	called sync.Map // by login and clone: the beat at which one of that machine's was last ended
}

type poller struct {
	node string
	protocol.Attempt
}

// open returns a test of whether a watcher has given this poll up for a newer one.
func (p *polls) open(who poller) (stale func() bool, done func()) {
	mark := new(byte)
	p.newest.Store(who, mark)
	stale = func() bool {
		newest, _ := p.newest.Load(who)
		return newest != mark
	}
	return stale, func() { p.newest.CompareAndDelete(who, mark) }
}

// callOn reports true for one poll of each machine at each beat. Renewing it is the machine's sign of life.
func (p *polls) callOn(who poller) bool {
	beat := time.Now().Round(protocol.LongPoll / 2).Unix()
	last, _ := p.called.Swap([2]string{who.node, who.Clone}, beat)
	return last != beat
}
