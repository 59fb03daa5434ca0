package throttle

import (
	"context"
	"errors"
	"time"
)

// ErrBusy says that no place came free in time.
var ErrBusy = errors.New("the server is busy; try again in a moment")

// placeWait is how long a caller stands in line. It is less than proxies wait for an answer.
const placeWait = 30 * time.Second

// Places bounds how many callers do something at once, to the capacity that it is made with.
type Places chan struct{}

// Take waits for a place, in the order of arrival. After a nil error, the caller must [Places.Leave].
func (p Places) Take(ctx context.Context) error {
	select {
	case p <- struct{}{}:
		return nil
	case <-time.After(placeWait):
		return ErrBusy
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Leave gives a place back.
func (p Places) Leave() { <-p }
