package server

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"ocx/internal/mcp"
	"ocx/internal/oauth"
	"ocx/internal/tool"
)

func (s *Server) routeMCP() {
	authorizer := &oauth.Server{Record: s.record, URL: baseURL, Visitor: func(r *http.Request) (tool.Caller, string, error) {
		caller, err := s.admit(r)
		return caller, s.csrfToken(r, caller.Login), err
	}}
	authorizer.Route(s.mux)
	s.mux.HandleFunc(oauth.ResourcePath, func(w http.ResponseWriter, r *http.Request) {
		caller, connector, err := s.admitMCP(r)
		if err != nil {
			if tool.KindOf(err) == tool.Unauthenticated {
				w.Header().Set("WWW-Authenticate", authorizer.Challenge(r))
			}
			s.fail(w, r, "mcp", err)
			return
		}
		call := s.callOf(r, caller)
		if connector {
			call.Tools = slices.DeleteFunc(slices.Clone(s.tools), func(t *tool.Tool) bool { return !slices.Contains(oauth.ConnectorTools(), t.Name) })
		}
		mcp.ServeHTTP(w, r, call, connector)
	})
}

// admitMCP is admit for the one door that takes a connector's token. It takes no visitor, since a
// client asks its user to sign in only when it is turned away.
func (s *Server) admitMCP(r *http.Request) (caller tool.Caller, connector bool, err error) {
	base, err := url.Parse(baseURL(r))
	if origin := r.Header.Get("Origin"); err != nil || origin != "" && !strings.EqualFold(origin, base.Scheme+"://"+base.Host) {
		return caller, false, tool.Errorf(tool.Refused, "a page of another site may not call this server, and the Origin is %.100q", origin)
	}
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok && oauth.IsToken(token) {
		if err := s.record.CatchUp(r.Context()); err != nil {
			return caller, false, err
		}
		return oauth.Bearer(r.Context(), s.record, token, baseURL(r)+oauth.ResourcePath)
	}
	if caller, err = s.admit(r); err == nil && caller.Login == "" {
		err = tool.Errorf(tool.Unauthenticated, "MCP takes a Bearer token").WithFix("connect through OAuth, or ask a setup user for: ocx token LOGIN")
	}
	return caller, false, err
}

// bearer returns whom a run's token, or a plain one, signs in.
func (s *Server) bearer(ctx context.Context, token string) (tool.Caller, error) {
	if !oauth.IsToken(token) {
		return s.record.Bearer(ctx, token)
	}
	caller, _, err := oauth.Bearer(ctx, s.record, token, "")
	return caller, err
}

// routeDiscovery serves a project's metadata where OAuth looks for that of an address with a path:
// at the top of the host, with the path after the well-known name.
func routeDiscovery(host *http.ServeMux, prefix string, project http.Handler) {
	if prefix == "" {
		return
	}
	for known, rest := range map[string]string{oauth.ResourceMetadataPath: oauth.ResourcePath, oauth.ServerMetadataPath: ""} {
		host.HandleFunc(known+prefix+rest, func(w http.ResponseWriter, r *http.Request) {
			r = r.Clone(r.Context())
			r.URL.Path, r.URL.RawPath = known, ""
			project.ServeHTTP(w, r)
		})
	}
}
