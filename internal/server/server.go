// Package server is the front door of a served repository.
//
// Under the path at which Fossil would run OCX as a CGI, it answers tools as JSON or as pages, the calls
// of nodes, live views, apps and sign-in links. Beside that it serves MCP with its OAuth, the git mirror,
// metrics and the staged release. Every other request goes to Fossil.
//
// A [Front] puts servers on a socket, and [ServeCGI] has one answer a single request for a plain Fossil.
//
// The package holds no rules. It finds out who is calling, lets the record catch up first, and bounds
// what callers can make it hold.
package server

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"ocx/internal/api"
	"ocx/internal/fleet"
	"ocx/internal/fossil"
	"ocx/internal/gitmirror"
	"ocx/internal/meaning"
	"ocx/internal/notify"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/throttle"
	"ocx/internal/tool"
	"ocx/internal/web"
)

// Path is where the tools are, under a project's URL.
const Path = protocol.ToolPath

// Server serves one repository.
type Server struct {
	record *record.Record
	tools  []*tool.Tool
	log    *slog.Logger
	mux    *http.ServeMux
	door   http.Handler // the mux, behind the bounds on every request

	throttle      throttle.Throttle
	longPasswords sync.Map // by login: whether the password that it last signed in with was unguessable
}

// New returns the server of a record.
func New(r *record.Record, tools []*tool.Tool, log *slog.Logger) *Server {
	r.AlsoSettle = fleet.Settle
	s := &Server{record: r, tools: tools, log: log, mux: http.NewServeMux()}
	pages := r.Repo.Handler(fossil.WebOptions{MaxFile: protocol.MaxSharedFile, OverMaxFile: "OCX: " + protocol.FileLimit()})
	s.mux.Handle("/", s.throttled(confined(pages)))
	s.mux.HandleFunc(Path, s.serveTool)
	s.mux.HandleFunc(Path+"/{tool...}", s.serveTool)
	s.mux.HandleFunc("GET "+Path+"/assets/{file}", web.ServeAsset)
	s.mux.HandleFunc("GET "+record.SignInPath, s.signIn)
	s.routeNodes()
	s.routeMetrics()
	s.routeLive()
	s.routeGit()
	s.routeMCP()
	s.routeReleases()
	s.door = fewBodies(s.mux)
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.door.ServeHTTP(w, r) }

// keep starts what goes on between requests, until ctx ends.
func (s *Server) keep(ctx context.Context, background *sync.WaitGroup) {
	background.Go(func() { s.record.Follow(ctx, s.log) })
	background.Go(func() { s.record.Repo.KeepSpares(ctx) })
	background.Go(func() { notify.Run(ctx, s.record, s.log) })
	background.Go(func() { gitmirror.Follow(ctx, s.record, s.log) })
	background.Go(func() { meaning.Follow(ctx, s.record, s.log) })
}

func (s *Server) serveTool(w http.ResponseWriter, r *http.Request) {
	s.makeRoomFor(r)
	if !wantsJSON(r) {
		s.servePage(w, r)
		return
	}
	name := r.PathValue("tool")
	caller, err := s.admit(r)
	if err != nil {
		s.fail(w, r, name, err)
		return
	}
	answer := api.Answer(r, s.tools, name, s.callOf(r, caller))
	if !answer.OK && r.Context().Err() != nil {
		s.fail(w, r, name, answer.Err())
		return
	}
	if answer.Kind == tool.Internal && s.record.Reserve.Exhausted() {
		answer = tool.Stopped(answer.Tool, s.blameDisk(answer.Err()))
	}
	api.Write(w, answer)
}

func (s *Server) callOf(r *http.Request, caller tool.Caller) *tool.Call {
	return &tool.Call{Caller: caller, Door: tool.DoorHTTP, URL: baseURL(r), Tools: s.tools, Env: s.record}
}

// fail answers with an error. One that comes of the server's own shutdown is worth another try.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, name string, err error) {
	if r.Context().Err() != nil {
		err = tool.Errorf(tool.Unavailable, "the server is shutting down")
	} else if tool.KindOf(err) == tool.Internal {
		s.log.Error("a call failed", "call", name, "why", err)
	}
	api.WriteError(w, name, s.blameDisk(err))
}

// failPlainly answers with an error in words, where the caller expects no tool's answer.
func (s *Server) failPlainly(w http.ResponseWriter, r *http.Request, err error) {
	kind := tool.KindOf(err)
	if kind == tool.Internal && r.Context().Err() == nil {
		s.log.Error("a request failed", "path", r.URL.Path, "why", err)
	}
	http.Error(w, strings.TrimSpace("OCX: "+err.Error()+"\n"+tool.FixOf(err)), kind.Status())
}

// baseURL returns the project's URL as the caller reached it.
func baseURL(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host + prefixOf(r)
	}
	return "http://" + r.Host + prefixOf(r)
}

// prefixOf returns the project's path on its host: "" at the top.
func prefixOf(r *http.Request) string {
	if ext, ok := extensionOf(r); ok {
		return ext.prefix
	}
	return fossil.Prefix(r.Context())
}
