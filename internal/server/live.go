package server

import (
	"net/http"

	"ocx/internal/client"
	"ocx/internal/live"
	"ocx/internal/tool"
)

func (s *Server) routeLive() {
	hub := live.New(s.record, s.admit)
	present, absent := hub.Handler(), live.Absent()
	s.mux.HandleFunc("GET "+Path+"/live/{route}", func(w http.ResponseWriter, r *http.Request) {
		if _, asCGI := extensionOf(r); asCGI {
			absent.ServeHTTP(w, r)
		} else {
			defer tool.Waiting(r.Context())()
			present.ServeHTTP(w, r)
		}
	})
	s.mux.HandleFunc("GET "+Path+"/"+client.NodeRoute("live"), func(w http.ResponseWriter, r *http.Request) {
		node, attempt, err := s.admitAttempt(r)
		if err == nil {
			err = hub.Link(w, r, node, attempt)
		}
		if err != nil {
			s.fail(w, r, "live", err)
		}
	})
}
