package runstate

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"
)

func TestSlotsGoToTheOldest(t *testing.T) {
	dir := newRoot(t)
	type grant struct {
		name string
		slot *Slot
		err  error
	}
	grants, queued := make(chan grant, 8), 0
	join := func(ctx context.Context, name string) {
		go func() {
			slot, err := TakeSlot(ctx, dir, 2, 0)
			grants <- grant{name, slot, err}
		}()
		for queued++; ; time.Sleep(time.Millisecond) {
			if numbers, _ := numbered(filepath.Join(dir.Runs(), "slots"), ""); len(numbers) == queued {
				return
			}
		}
	}
	next := func(name string, wantErr error) *Slot {
		t.Helper()
		g := <-grants
		if g.name != name || !errors.Is(g.err, wantErr) {
			t.Fatalf("%s came out with %v, want %s with %v", g.name, g.err, name, wantErr)
		}
		return g.slot
	}

	join(t.Context(), "a")
	a := next("a", nil)
	join(t.Context(), "b")
	b := next("b", nil)
	impatient, leave := context.WithCancel(t.Context())
	join(t.Context(), "c")
	join(impatient, "d")
	join(t.Context(), "e")
	leave()
	next("d", context.Canceled)
	b.Release()
	c := next("c", nil)
	a.Release()
	next("e", nil).Release()
	c.Release()

	last, err := TakeSlot(t.Context(), dir, 1, 0)
	must(t, err)
	defer last.Release()
	if numbers, _ := numbered(filepath.Join(dir.Runs(), "slots"), ""); len(numbers) != 1 {
		t.Errorf("the queue still holds %v", numbers)
	}
}
