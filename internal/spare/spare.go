// Package spare keeps processes ready for a minute after one was needed. Work comes in bursts, so the
// next need is then met at once, and a quiet machine is left with no process.
package spare

import (
	"context"
	"time"
)

const (
	// delay keeps a spare's start off the processors while the work that called for it goes on.
	delay = 100 * time.Millisecond
	// Life is how long a spare waits to be taken.
	Life = time.Minute
)

// A Shelf holds a few spares. It is safe for concurrent use.
type Shelf[T any] struct {
	room    chan struct{} // holds a token for each spare
	offer   chan T
	discard func(T)
}

// NewShelf returns a shelf for size spares, which ends those that nobody takes with discard.
func NewShelf[T any](size int, discard func(T)) *Shelf[T] {
	return &Shelf[T]{make(chan struct{}, size), make(chan T), discard}
}

// Stock starts a spare if there is room for one, and returns once it has been taken or discarded.
func (s *Shelf[T]) Stock(ctx context.Context, start func() (T, error)) {
	select {
	case <-time.After(delay):
	case <-ctx.Done():
		return
	}
	select {
	case s.room <- struct{}{}:
		defer func() { <-s.room }()
	default:
		return
	}
	spare, err := start()
	if err != nil {
		return // Whoever next needs one will start it, and say why that fails.
	}
	select {
	case s.offer <- spare:
		return
	case <-time.After(Life):
	case <-ctx.Done():
	}
	s.discard(spare)
}

// Take returns a spare, if one is ready. Its process may have been killed meanwhile.
func (s *Shelf[T]) Take() (spare T, ok bool) {
	select {
	case spare = <-s.offer:
		return spare, true
	default:
		return spare, false
	}
}
