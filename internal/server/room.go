package server

import (
	"net/http"

	"ocx/internal/tool"
)

// makeRoomFor lets a tool that changes something write, although the disk is full.
func (s *Server) makeRoomFor(r *http.Request) {
	if t := tool.Lookup(s.tools, r.PathValue("tool")); t != nil && t.Changes && r.Method == http.MethodPost {
		s.record.Reserve.Spend(r.Context())
	}
}

// blameDisk names an exhausted disk as the cause of a failure. Fossil and SQLite often name another.
func (s *Server) blameDisk(err error) error {
	if tool.KindOf(err) != tool.Internal || !s.record.Reserve.Exhausted() {
		return err
	}
	return tool.Errorf(tool.Internal, "the server's disk is full: %w", err).WithFix("make room on the server's disk; there, ocx workspaces lists what OCX keeps")
}
