package server

import (
	"net/http"

	"ocx/internal/api"
)

// keepLog takes the log of a run that failed from its node. The body is one stream, and the query says whose.
func (s *Server) keepLog(w http.ResponseWriter, r *http.Request) {
	node, attempt, err := s.admitAttempt(r)
	if err == nil {
		err = s.record.KeepLog(r.Context(), node, attempt, r.URL.Query().Get("stream"), r.Body)
	}
	if err != nil {
		s.fail(w, r, "log", err)
		return
	}
	api.WriteResult(w, "log", struct{}{})
}
