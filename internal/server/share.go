package server

import (
	"net/http"
	"strconv"

	"ocx/internal/api"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// share takes a run's unversioned file from its node. The body is the file, and the query says whose it is.
func (s *Server) share(w http.ResponseWriter, r *http.Request) {
	if file, err := s.takeShare(r); err != nil {
		s.fail(w, r, "share", err)
	} else {
		api.WriteResult(w, "share", file)
	}
}

func (s *Server) takeShare(r *http.Request) (file protocol.SharedFile, err error) {
	node, err := s.admitNode(r)
	if err != nil {
		return file, err
	}
	query := r.URL.Query()
	attempt := protocol.Attempt{Run: query.Get("run"), Clone: query.Get("clone")}
	if attempt.Number, err = strconv.Atoi(query.Get("attempt")); err != nil {
		return file, tool.Errorf(tool.Invalid, "attempt must be a whole number")
	}
	return s.record.Share(r.Context(), node, attempt, query.Get("as"), r.Body)
}
