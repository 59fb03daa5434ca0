// Package server is the front door of a served repository.
//
// It answers three things itself, all under the path at which Fossil would run OCX as a CGI: tools
// as JSON, the calls of nodes, and sign-in links. Every other request goes to Fossil.
//
// The package holds no rules. It finds out who is calling, and lets the record catch up first.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"ocx/internal/api"
	"ocx/internal/fleet"
	"ocx/internal/fossil"
	"ocx/internal/notify"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Path is where the tools are, under a project's URL.
const Path = "/ext/ocx2-cgi"

// Server serves one repository.
type Server struct {
	record *record.Record
	tools  []*tool.Tool
	log    *slog.Logger
	mux    *http.ServeMux
}

// New returns the server of a record.
func New(r *record.Record, tools []*tool.Tool, log *slog.Logger) *Server {
	r.AlsoSettle = fleet.Settle
	s := &Server{record: r, tools: tools, log: log, mux: http.NewServeMux()}
	s.mux.Handle("/", confined(r.Repo.Handler(fossil.WebOptions{})))
	s.mux.HandleFunc(Path, s.serveTool)
	s.mux.HandleFunc(Path+"/{tool...}", s.serveTool)
	s.mux.HandleFunc("GET "+signInPath, s.signIn)
	s.routeNodes()
	s.routeLive()
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Serve answers requests and keeps the record settled until ctx ends.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() { s.record.Follow(ctx, s.log) })
	background.Go(func() { notify.Run(ctx, s.record, s.log) })
	web := &http.Server{
		Handler:           s,
		BaseContext:       func(net.Listener) context.Context { return ctx }, // Ends the long polls.
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	served := make(chan error, 1)
	go func() { served <- web.Serve(l) }()
	var err error
	select {
	case err = <-served:
	case <-ctx.Done():
	}
	cancel()
	// Writes under way get a moment to finish; any that do not are safe to repeat.
	grace, stop := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer stop()
	if web.Shutdown(grace) != nil {
		err = errors.Join(err, web.Close())
	}
	background.Wait()
	return err
}

func (s *Server) serveTool(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("tool")
	caller, err := s.admit(r)
	if err != nil {
		s.fail(w, r, name, err)
		return
	}
	call := &tool.Call{Caller: caller, Door: tool.DoorHTTP, URL: baseURL(r), Tools: s.tools, Env: s.record}
	answer := api.Answer(r, s.tools, name, call)
	if !answer.OK && r.Context().Err() != nil {
		s.fail(w, r, name, answer.Err())
		return
	}
	api.Write(w, answer)
}

// fail answers with an error. One that comes of the server's own shutdown is worth another try.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, name string, err error) {
	if r.Context().Err() != nil {
		err = tool.Errorf(tool.Unavailable, "the server is shutting down")
	} else if tool.KindOf(err) == tool.Internal {
		s.log.Error("a call failed", "call", name, "why", err)
	}
	api.WriteError(w, name, err)
}

// baseURL returns the project's URL as the caller reached it.
func baseURL(r *http.Request) string {
	ext, _ := extensionOf(r)
	if r.TLS != nil {
		return "https://" + r.Host + ext.prefix
	}
	return "http://" + r.Host + ext.prefix
}
