package server

import (
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"ocx/internal/throttle"
)

const (
	// maxCrowd leaves room for thousands of runs, each with its long polls.
	maxCrowd  = 8192
	maxHeader = 64 << 10
)

// A crowd bounds the connections of a socket, and its requests, of which HTTP/2 puts many on one
// connection. One more is turned away at once, since those that it would wait for may be long polls.
type crowd struct {
	most int64
	log  *slog.Logger

	conns, requests atomic.Int64
	warning         rate.Sometimes
}

func newCrowd(most int64, log *slog.Logger) *crowd {
	return &crowd{most: most, log: log, warning: rate.Sometimes{Interval: time.Minute}}
}

// track does not count WebSockets, which package live bounds.
func (c *crowd) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		if !c.join(&c.conns) {
			conn.Close()
		}
	case http.StateHijacked, http.StateClosed:
		c.conns.Add(-1)
	default:
	}
}

func (c *crowd) handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer c.requests.Add(-1)
		if c.join(&c.requests) {
			next.ServeHTTP(w, r)
		} else {
			busy(w, r, throttle.ErrBusy)
		}
	})
}

// join counts one more, and reports whether there was room for it.
func (c *crowd) join(count *atomic.Int64) bool {
	if count.Add(1) <= c.most {
		return true
	}
	c.warning.Do(func() { c.log.Warn("too many callers at once; turning new ones away", "limit", c.most) })
	return false
}
