package throttle

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		places := make(Places, 2)
		if err := errors.Join(places.Take(t.Context()), places.Take(t.Context())); err != nil {
			t.Fatal(err)
		}
		if err := places.Take(t.Context()); !errors.Is(err, ErrBusy) {
			t.Errorf("a third caller got %v", err)
		}
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		if err := places.Take(gone); !errors.Is(err, context.Canceled) {
			t.Errorf("a caller who has left got %v", err)
		}
		next := make(chan error)
		go func() { next <- places.Take(t.Context()) }()
		synctest.Wait()
		places.Leave()
		if err := <-next; err != nil {
			t.Errorf("the next in line got %v", err)
		}
	})
}
