package record

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"ocx/internal/protocol"
)

func TestAHeldPollBeatsUntilThereIsNews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w waits
		time.Sleep(7 * time.Second)
		start := time.Now()
		last, beats := start, 0
		ctx := Holding(t.Context(), func() error {
			if gap := time.Since(last); gap > protocol.LongPoll || gap < protocol.LongPoll/2 {
				t.Errorf("beat %d came after %s", beats, gap)
			}
			last, beats = time.Now(), beats+1
			return nil
		})
		const news = time.Hour
		time.AfterFunc(news, func() { w.wake(map[string]bool{"run": true}, false) })
		looks := 0
		must(t, w.hold(ctx, "run", never, func() (bool, error) { looks++; return time.Since(start) >= news, nil }))
		if took := time.Since(start); took != news || beats != 72 || looks != 2 {
			t.Errorf("it took %s, %d beats and %d looks", took, beats, looks)
		}
	})
}

func TestAPollEndsAtItsFirstBeat(t *testing.T) {
	gone := errors.New("the caller has gone")
	for name, test := range map[string]struct {
		beat  func() error
		renew bool
		want  error
	}{
		"where nothing can beat": {},
		"to be renewed":          {beat: func() error { return gone }, renew: true},
		"with no caller":         {beat: func() error { return gone }, want: gone},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, start := t.Context(), time.Now()
			if test.beat != nil {
				ctx = Holding(ctx, test.beat)
			}
			err := new(waits).hold(ctx, "run", func() bool { return test.renew }, func() (bool, error) { return false, nil })
			if !errors.Is(err, test.want) || time.Since(start) != protocol.LongPoll {
				t.Errorf("%s: %v after %s", name, err, time.Since(start))
			}
		})
	}
}

func TestEachMachineRenewsOnePollAtABeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p polls
		on := func(clone, run string) bool {
			return p.callOn(poller{"node", protocol.Attempt{Clone: clone, Run: run}})
		}
		for range 2 {
			time.Sleep(protocol.LongPoll)
			first := on("near", "a")
			time.Sleep(time.Second)
			if second, other := on("near", "b"), on("far", "c"); !first || second || !other {
				t.Errorf("called on a machine's first poll: %t; its second: %t; another machine's: %t", first, second, other)
			}
		}
	})
}

func TestAGraceRunsOutWithNoNews(t *testing.T) {
	r, run := withRun(t)
	attempt := protocol.Attempt{Run: run.Hash, Clone: "machine"}
	_, err := r.Claim(t.Context(), "node", protocol.Claim{Attempt: attempt, ID: "one"})
	must(t, err)
	must(t, r.Progress(t.Context(), "node", protocol.Progress{Attempt: attempt, Activity: protocol.Working}))
	run, err = r.Run(t.Context(), run.Hash)
	must(t, err)
	synctest.Test(t, func(t *testing.T) {
		run.Grace, run.State = time.Now().Add(maxPatience), run.State.OnStop("admin", protocol.Stop{})
		x := indexer{view: r.view(), touched: map[string]bool{}}
		must(t, x.saveRun(t.Context(), run))
		ctx := Holding(t.Context(), func() error {
			if time.Now().After(run.Grace) {
				return errors.New("the poll is still held after the grace")
			}
			return nil
		})
		var orders protocol.Orders
		for orders.Asked == nil {
			// Another poll of the machine is the one that is renewed at the next beat.
			time.AfterFunc(untilBeat()-time.Second, func() { r.polls.callOn(poller{"node", attempt}) })
			orders, err = r.Orders(ctx, "node", attempt)
			must(t, err)
		}
		if late := time.Since(run.Grace); late < 0 || late > protocol.LongPoll {
			t.Errorf("the stop came %s after the grace", late)
		}
	})
}

func TestASummonsGoesToTheNewestPoll(t *testing.T) {
	r, run := withRun(t)
	attempt := protocol.Attempt{Run: run.Hash, Clone: "machine"}
	_, err := r.Claim(t.Context(), "node", protocol.Claim{Attempt: attempt, ID: "one"})
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	poll := func() <-chan protocol.Orders {
		answer := make(chan protocol.Orders, 1)
		before, _ := r.polls.newest.Load(poller{"node", attempt})
		go func() {
			orders, _ := r.Orders(ctx, "node", attempt)
			answer <- orders
		}()
		for now := before; now == before; time.Sleep(time.Millisecond) {
			now, _ = r.polls.newest.Load(poller{"node", attempt})
		}
		return answer
	}
	older, newer := poll(), poll()
	defer r.Summon(run.Hash, protocol.Summons{ID: "viewer"})()
	if lost, given := <-older, <-newer; len(lost.Summonses) != 0 || len(given.Summonses) != 1 {
		t.Errorf("the poll that was given up got %+v, and the newer one %+v", lost, given)
	}
}
