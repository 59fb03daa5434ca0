// Package gate is a sandbox's way out: an HTTP endpoint that the run's watcher
// serves, so that the sandbox itself holds no credential.
package gate

import (
	"context"
	"crypto/subtle"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"ocx/internal/client"
)

// Config says what one run may reach.
type Config struct {
	Server *client.Client // carries the run's token, or no credentials

	// Prefix is "", or "/RANDOM" for a gate that others on the host can reach.
	// Such a gate answers only under its prefix, and is no proxy.
	Prefix string
}

// A Gate is the http.Handler that a sandbox talks to.
type Gate struct {
	config     Config
	serverWait time.Duration // how long a call waits for a server that is away

	large chan struct{} // a place for each large request body in memory
	posts atomic.Int64

	open     context.Context // done once the gate is closed
	shut     context.CancelFunc
	mu       sync.Mutex // orders handlers.Add before Close's Wait
	handlers sync.WaitGroup
}

// New returns a gate. It makes no request.
func New(config Config) *Gate {
	g := &Gate{config: config, serverWait: 30 * time.Second, large: make(chan struct{}, maxLargeBodies)}
	g.open, g.shut = context.WithCancel(context.Background())
	return g
}

// Close ends every Serve, call and tunnel, and returns once they are counted.
func (g *Gate) Close() {
	g.mu.Lock()
	g.shut()
	g.mu.Unlock()
	g.handlers.Wait()
}

func (g *Gate) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open.Err() != nil {
		return false
	}
	g.handlers.Add(1)
	return true
}

// ServeHTTP implements http.Handler.
func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !g.enter() {
		http.Error(w, "This run has ended.", http.StatusServiceUnavailable)
		return
	}
	defer g.handlers.Done()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(g.open, cancel)()
	g.route(w, r.WithContext(ctx))
}

// route works on the path as it was written, so an escaped slash or dot is never structure.
func (g *Gate) route(w http.ResponseWriter, r *http.Request) {
	path, ok := cutPrefix(r.URL.EscapedPath(), g.config.Prefix)
	switch {
	case !ok:
		http.NotFound(w, r)
	case isTool(path):
		g.callTool(w, r, strings.TrimPrefix(path, toolPath))
	case isSync(r, path):
		g.sync(w, r)
	default:
		http.Error(w, "The gate passes only tool calls, Fossil sync and this run's services.", http.StatusNotFound)
	}
}

// cutPrefix takes the same time however much of the secret prefix a path has right.
func cutPrefix(path, prefix string) (rest string, ok bool) {
	if len(path) < len(prefix) || subtle.ConstantTimeCompare([]byte(path[:len(prefix)]), []byte(prefix)) != 1 {
		return "", false
	}
	rest = path[len(prefix):]
	return rest, rest == "" || rest[0] == '/'
}
