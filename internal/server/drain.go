package server

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

const (
	// grace bounds the wait for calls under way. Whoever connects meanwhile waits as long.
	grace = 10 * time.Second

	// A request may be on its way over a connection that is this new, or was in use this lately. Our own
	// clients hang up well before, which ends the wait.
	nextRequest = 8 * protocol.Reuse
)

// A drain lets a server stop without dropping a request. [http.Server.Shutdown] would drop one that
// arrives on a connection that it has accepted already.
type drain struct {
	leaving context.Context

	mu    sync.Mutex
	until map[net.Conn]time.Time // guarded by mu: how long each is worth waiting for; zero while in a call
}

// handler cuts waits short once the server is leaving, and sends each caller's next request to a new
// connection, which is for the next server to accept.
func (d *drain) handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := tool.CutWaitsShort(r.Context(), d.leaving)
		defer cancel()
		if d.leaving.Err() != nil {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

func (d *drain) track(conn net.Conn, state http.ConnState) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch state {
	case http.StateNew, http.StateIdle:
		d.until[conn] = time.Now().Add(nextRequest)
	case http.StateActive:
		d.until[conn] = time.Time{}
	default:
		delete(d.until, conn)
	}
}

// wait returns once no call is under way or likely, or after the grace.
func (d *drain) wait() {
	for deadline := time.Now().Add(grace); d.busy() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

func (d *drain) busy() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, until := range d.until {
		if until.IsZero() || time.Now().Before(until) {
			return true
		}
	}
	return false
}
