// Package gate is a sandbox's way out: an HTTP endpoint that the run's watcher
// serves, so that the sandbox itself holds no credential.
//
// Four things pass, and nothing else:
//
//   - Tool calls go to the server, signed as the run.
//   - Fossil's sync goes, unread, to the server's write door.
//   - Calls to the run's services get their keys on the way out. On the way
//     back they are metered, and the run's secrets are redacted. A model's
//     provider is asked only for inference, and to reach only allowed hosts.
//   - Proxy requests reach the hosts on the run's allow-list.
//
// All that comes from the sandbox is hostile. No header of the caller's reaches
// the server but its content type; a key goes only below its service's URL; and
// what the gate holds or remembers is bounded.
//
// A model call is on the ledger before its caller sees the end of the response,
// so calls made one after another stop exactly at the budget. A call outlives a
// caller that hangs up, until the provider has given its count.
//
// Before a call that costs money, the gate asks the server, which keeps the caps.
// It stores nothing. The watcher asks it for usage, denied hosts and trouble when
// [Config].Changed says that there is news.
package gate

import (
	"cmp"
	"context"
	"crypto/subtle"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"ocx/internal/client"
	"ocx/internal/protocol"
	"ocx/internal/redact"
)

// Config says what one run may reach.
type Config struct {
	Server *client.Client // carries the run's token, or no credentials

	// Prefix is "", or "/RANDOM" for a gate that others on the host can reach.
	// Such a gate answers only under its prefix, and is no proxy.
	Prefix string

	Services map[string]protocol.Service // with their variables filled
	Secrets  []string                    // redacted from all that a service answers
	Budget   Budget
	Patience time.Duration // how long a service may be silent; 0 means longer than agents wait themselves

	// HeedResets has the gate itself refuse model calls until a reset that their provider has stated.
	HeedResets bool

	// Allowance asks the server before each model call that costs money. Without it, calls have no price and no cap.
	Allowance func(context.Context, protocol.AllowanceRequest) (protocol.Allowance, error)
	// RefuseAtCap is for a run whose turn will be taken again. Otherwise a call waits at a cap for as long as its caller does.
	RefuseAtCap bool

	Allow []string // the hosts that the proxy reaches: "example.com", "host:8080", "*.example.org", "*"

	// HostNetwork says that the run has the node's network, so that Allow does not bind its providers either.
	HostNetwork bool

	// Changed, if set, is called when Usage, Denied, AtCap or Trouble may have changed.
	// Calls come one at a time, delay no request, and stop with Close.
	Changed func()
}

// A Gate is the http.Handler that a sandbox talks to.
type Gate struct {
	config     Config
	keys       atomic.Pointer[keys]
	serverWait time.Duration // how long a call waits for a server that is away
	syncWait   time.Duration // and a round of sync, whose failure can cost a script its commit

	allowed  allowList
	outside  *outside
	services *http.Transport

	large places // for large request bodies in memory
	calls places // for model calls under way
	syncs places // for rounds of sync

	posts  atomic.Int64
	begun  atomic.Int64 // how many model calls have been forwarded
	ledger *ledger
	purse  purse
	usedAt atomic.Int64 // when the last call of a tool, sync or service ended, in Unix nanoseconds
	inUse  atomic.Int64 // how many such calls are under way
	notes  notes
	news   chan struct{} // holds a token while Changed is due

	open     context.Context // done once the gate is closed
	shut     context.CancelFunc
	mu       sync.Mutex // orders handlers.Add before Close's Wait
	handlers sync.WaitGroup
}

// New returns a gate, which must be closed. It makes no request.
func New(config Config) *Gate {
	config.Patience = cmp.Or(config.Patience, 15*time.Minute) // Claude Code waits for ten.
	g := &Gate{
		config:     config,
		serverWait: 30 * time.Second,
		syncWait:   5 * time.Minute,
		allowed:    parseAllowList(config.Allow),
		outside:    newOutside(config.Patience),
		services:   newTransport(),
		large:      make(places, maxLargeBodies),
		calls:      make(places, maxModelCalls),
		syncs:      make(places, maxSyncs),
		purse:      purse{until: onTrust},
		ledger:     newLedger(config.Budget, time.Now),
		news:       make(chan struct{}, 1),
	}
	g.Rekey(config.Services, config.Secrets)
	g.open, g.shut = context.WithCancel(context.Background())
	if config.Changed != nil {
		go g.tell()
	}
	return g
}

// keys are the part of the Config that can change while a run lasts.
type keys struct {
	services map[string]protocol.Service
	secrets  []string
	redactor *redact.Set
}

// Rekey replaces the Config's Services and Secrets, for the calls to come.
func (g *Gate) Rekey(services map[string]protocol.Service, secrets []string) {
	g.keys.Store(&keys{services, secrets, redact.New(secrets)})
}

func (g *Gate) redactor() *redact.Set { return g.keys.Load().redactor }

func (g *Gate) changed() {
	select {
	case g.news <- struct{}{}:
	default:
	}
}

func (g *Gate) tell() {
	for {
		select {
		case <-g.news:
			g.config.Changed()
		case <-g.open.Done():
			return
		}
	}
}

// Close ends every Serve, call and tunnel, and returns once they are counted.
func (g *Gate) Close() {
	g.mu.Lock()
	g.shut()
	g.mu.Unlock()
	g.handlers.Wait()
	g.services.CloseIdleConnections()
	g.outside.close()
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
	r = r.WithContext(ctx)
	switch {
	case r.Method != http.MethodConnect && (!r.URL.IsAbs() || isForGate(r)):
		g.route(w, r)
	case g.config.Prefix != "":
		http.NotFound(w, r)
	default:
		g.proxy(w, r)
	}
}

// UsedSince reports whether a program has waited for a tool, a sync or a service at any time since then.
func (g *Gate) UsedSince(then time.Time) bool {
	return g.inUse.Load() > 0 || g.usedAt.Load() > then.UnixNano()
}

// route works on the path as it was written, so an escaped slash or dot is never structure.
func (g *Gate) route(w http.ResponseWriter, r *http.Request) {
	g.inUse.Add(1)
	context.AfterFunc(r.Context(), func() { // A model call can outlive its caller, who then no longer waits for it.
		g.usedAt.Store(time.Now().UnixNano())
		g.inUse.Add(-1)
	})
	path, ok := cutPrefix(r.URL.EscapedPath(), g.config.Prefix)
	switch {
	case !ok:
		http.NotFound(w, r)
	case isTool(path):
		g.callTool(w, r, strings.TrimPrefix(path, toolPath))
	case isSync(r, path):
		g.sync(w, r)
	case strings.HasPrefix(path, servicePath):
		g.callService(w, r, strings.TrimPrefix(path, servicePath))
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
