package spare

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestEachSpareIsTakenOrDiscarded(t *testing.T) {
	for name, end := range map[string]func(cancel func()){
		"when its life is over": func(func()) { time.Sleep(Life) },
		"with its context":      func(cancel func()) { cancel() },
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var started, discarded atomic.Int32
			shelf := NewShelf(2, func(int32) { discarded.Add(1) })
			for range 5 {
				go shelf.Stock(ctx, func() (int32, error) { return started.Add(1), nil })
			}
			synctest.Wait()
			_, early := shelf.Take()
			time.Sleep(time.Second)
			_, ready := shelf.Take()
			end(cancel)
			synctest.Wait()
			if _, late := shelf.Take(); early || !ready || late || started.Load() != 2 || discarded.Load() != 1 {
				t.Errorf("%s: taken early %t, in time %t, late %t; %d started, %d discarded", name, early, ready, late, started.Load(), discarded.Load())
			}
		})
	}
}
