// Package live shows runs as they happen: it tells pages when the record changes, and passes a run's
// output or terminal from its watcher to viewers. Only `ocx serve` can, since Fossil buffers a CGI.
//
//	viewer ──▶ server ──summons, in the run's orders──▶ watcher
//	              ▲────────────link, a WebSocket───────────┘
//
// Each viewer has a link of its own, which lasts as long as it looks.
//
// Invariants:
//   - A run that nobody looks at sends nothing.
//   - The server keeps no output, and holds one message for each viewer. A slow viewer holds up only
//     its own link, and the watcher skips what that has missed.
//   - A viewer knows its position in the output, so a restart of the server loses none.
//   - Only the node that holds an attempt can give a link for it.
//   - A viewer's rights are checked again every few seconds, and before each key is passed on.
package live

import (
	"context"
	"embed"
	"net/http"
	"sync"
	"time"

	"ocx/internal/api"
	"ocx/internal/authority"
	"ocx/internal/record"
	"ocx/internal/retry"
	"ocx/internal/tool"
)

const (
	// recheckEvery is how long a viewer can go on looking after it has lost the right to.
	recheckEvery = 5 * time.Second
	// maxViews bounds the links that one login can ask of one watcher.
	maxViews = 32
	// maxStreams bounds the viewers of every route together, and maxOwnStreams those of one login.
	// Visitors who have not signed in count as one login.
	maxStreams    = 1024
	maxOwnStreams = 256
)

// A Hub serves the live routes of one record.
type Hub struct {
	record *record.Record
	admit  func(*http.Request) (tool.Caller, error)

	mu      sync.Mutex
	awaited map[string]*awaited // by summons; guarded by mu
	views   map[viewKey]int     // guarded by mu
	streams map[string]int      // by login; guarded by mu
}

type viewKey struct{ run, login string }

// New returns a hub that learns from admit who a request comes from.
func New(r *record.Record, admit func(*http.Request) (tool.Caller, error)) *Hub {
	return &Hub{record: r, admit: admit, awaited: map[string]*awaited{}, views: map[viewKey]int{}, streams: map[string]int{}}
}

// Handler serves the viewers' routes, which are named by the path value "route".
func (h *Hub) Handler() http.Handler {
	return routes(func(w http.ResponseWriter, r *http.Request) error {
		route := r.PathValue("route")
		serve := map[string]func(context.Context, http.ResponseWriter, *viewer) error{
			"events": h.events, "output": h.output, "terminal": h.terminal,
		}[route]
		name := r.URL.Query().Get("run")
		switch {
		case serve == nil:
			return tool.Errorf(tool.NotFound, "there is no live route %.40q", route).WithFix("ask for events, output or terminal")
		case name == "" && route != "events":
			return tool.Errorf(tool.Invalid, "the query names no run").WithFix("add ?run=HASH")
		}
		v, err := h.receive(r, name)
		if err != nil {
			return err
		}
		leave, err := h.count(v.sender.Login)
		if err != nil {
			return err
		}
		defer leave()
		ctx, dismiss := context.WithCancelCause(r.Context())
		defer dismiss(nil)
		go func() {
			for retry.Sleep(ctx, recheckEvery) == nil {
				if _, err := v.check(ctx); err != nil {
					dismiss(err)
				}
			}
		}()
		return serve(ctx, w, v)
	})
}

// Absent stands in for a hub's Handler where there can be none.
func Absent() http.Handler {
	return routes(func(http.ResponseWriter, *http.Request) error {
		return tool.Errorf(tool.Setup, "live views need `ocx serve`: Fossil holds back a CGI's output until it ends").
			WithFix("serve this repository with ocx serve")
	})
}

//go:embed live.js live.css
var assets embed.FS

// routes serves the assets, and leaves the rest to serve. That returns an error only if it has not answered.
func routes(serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache")
		if name := r.PathValue("route"); name == "live.js" || name == "live.css" {
			http.ServeFileFS(w, r, assets, name)
		} else if err := serve(w, r); err != nil {
			if r.Context().Err() != nil {
				err = tool.Errorf(tool.Unavailable, "the server is shutting down")
			}
			api.WriteError(w, "live", err)
		}
	})
}

// A viewer is a request that may look at a run or, if that is the zero Run, at the console.
type viewer struct {
	hub     *Hub
	request *http.Request
	run     record.Run       // as it stood when the viewer came
	sender  authority.Sender // likewise
}

func (h *Hub) receive(r *http.Request, run string) (v *viewer, err error) {
	v = &viewer{hub: h, request: r}
	// One who may read nothing is not told which runs there are.
	if v.sender, err = v.check(r.Context()); err != nil || run == "" {
		return v, err
	}
	if v.run, err = h.record.Run(r.Context(), run); err != nil {
		return v, err
	}
	return v, v.mayWatch(v.sender)
}

// check returns who the viewer is now, if that is someone who may look.
func (v *viewer) check(ctx context.Context) (authority.Sender, error) {
	caller, err := v.hub.admit(v.request)
	if err != nil {
		return authority.Sender{}, err
	}
	s, err := v.hub.record.Sender(ctx, caller)
	if err != nil {
		return s, err
	}
	return s, v.mayWatch(s)
}

func (v *viewer) mayWatch(s authority.Sender) error {
	if v.run.Hash == "" && authority.MayWatch(s, true) == nil {
		return nil
	}
	return record.Refusal(authority.MayWatch(s, v.run.Place.Ticket))
}

// count counts a viewer of any route.
func (h *Hub) count(login string) (leave func(), err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := 0
	for _, n := range h.streams {
		all += n
	}
	switch {
	case h.streams[login] == maxOwnStreams:
		return nil, tool.Errorf(tool.Unavailable, "one login can have %d live streams at once", maxOwnStreams).WithFix("close one of them")
	case all == maxStreams:
		return nil, tool.Errorf(tool.Unavailable, "the server holds its limit of %d live streams", maxStreams).WithFix("try again later")
	}
	h.streams[login]++
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.streams[login]--; h.streams[login] == 0 {
			delete(h.streams, login)
		}
	}, nil
}

// seat counts a viewer among those who hold a link to its run.
func (h *Hub) seat(v *viewer) (leave func(), err error) {
	key := viewKey{v.run.Hash, v.sender.Login}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.views[key] == maxViews {
		return nil, tool.Errorf(tool.Conflict, "one login can have %d live views of a run at once", maxViews).WithFix("close one of them")
	}
	h.views[key]++
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.views[key]--; h.views[key] == 0 {
			delete(h.views, key)
		}
	}, nil
}
