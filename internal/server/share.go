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

func (s *Server) takeShare(r *http.Request) (protocol.SharedFile, error) {
	node, attempt, err := s.admitAttempt(r)
	if err != nil {
		return protocol.SharedFile{}, err
	}
	return s.record.Share(r.Context(), node, attempt, r.URL.Query().Get("as"), r.Body)
}

// admitAttempt is admitNode for a call whose query names its attempt.
func (s *Server) admitAttempt(r *http.Request) (node string, attempt protocol.Attempt, err error) {
	if node, err = s.admitNode(r); err != nil {
		return node, attempt, err
	}
	query := r.URL.Query()
	attempt = protocol.Attempt{Run: query.Get("run"), Clone: query.Get("clone")}
	if attempt.Number, err = strconv.Atoi(query.Get("attempt")); err != nil {
		err = tool.Errorf(tool.Invalid, "attempt must be a whole number")
	}
	return node, attempt, err
}
