// Package oauth lets programs that hold no password act as a login: connectors, which a setup user
// approves through OAuth, and outside agents, which are handed a plain token.
//
// It is as much of OAuth 2.1 as MCP asks for: metadata, registration of public clients, the code
// flow with PKCE, resource indicators, refresh and revocation.
//
// A registration is stored nowhere. The client's id is what it registered, under the vault's seal,
// so a stranger can make the vault hold nothing. A setup user's approval makes a grant: one row of
// the vault, with the seals of its code, or of its one access token and one refresh token. Each of
// these secrets starts with the grant's id. So a code or a refresh token that comes a second time
// still finds its grant, and ends it: one of the two who held it was a thief.
//
// A grant holds no rights. Each call looks the login up again, and fails if it has become one that
// [MayActAs] refuses. A connector's token opens only the MCP address that it was approved for.
package oauth

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"ocx/internal/record"
	"ocx/internal/tool"
)

// The addresses, under a project's URL.
const (
	ResourcePath         = "/mcp"
	ResourceMetadataPath = "/.well-known/oauth-protected-resource"
	ServerMetadataPath   = "/.well-known/oauth-authorization-server"

	registerPath  = "/oauth/register"
	authorizePath = "/oauth/authorize"
	tokenPath     = "/oauth/token" //nolint:gosec // An address, not a credential.
	revokePath    = "/oauth/revoke"
)

// maxRequest bounds the body of every request here.
const maxRequest = 16 << 10

// Server is the authorization server of one project.
type Server struct {
	Record *record.Record

	// URL returns the project's URL, which is also this server's name as an issuer.
	URL func(*http.Request) string
	// Visitor returns who a browser is signed in as, and what a form of theirs must hold as csrf.
	Visitor func(*http.Request) (caller tool.Caller, csrf string, err error)
}

// Route adds the server's addresses to a project's.
func (s *Server) Route(mux *http.ServeMux) {
	mux.HandleFunc("GET "+ResourceMetadataPath, s.describeResource)
	mux.HandleFunc("GET "+ResourceMetadataPath+ResourcePath, s.describeResource)
	mux.HandleFunc("GET "+ServerMetadataPath, s.describeServer)
	mux.Handle("POST "+registerPath, endpoint(http.StatusCreated, s.register))
	mux.Handle("POST "+tokenPath, endpoint(http.StatusOK, s.token))
	mux.Handle("POST "+revokePath, endpoint(http.StatusOK, s.revoke))
	mux.HandleFunc("GET "+authorizePath, s.authorize)
	mux.HandleFunc("POST "+authorizePath, s.authorize)
}

// Challenge returns the WWW-Authenticate header that tells a client where to get a token.
func (s *Server) Challenge(r *http.Request) string {
	challenge := fmt.Sprintf("Bearer resource_metadata=%q", s.URL(r)+ResourceMetadataPath)
	if r.Header.Get("Authorization") != "" {
		challenge += `, error="invalid_token"`
	}
	return challenge
}

func (s *Server) describeResource(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, map[string]any{
		"resource":                 s.URL(r) + ResourcePath,
		"resource_name":            "OCX",
		"authorization_servers":    []string{s.URL(r)},
		"bearer_methods_supported": []string{"header"},
	})
}

func (s *Server) describeServer(w http.ResponseWriter, r *http.Request) {
	base := s.URL(r)
	writeJSON(w, http.StatusOK, map[string]any{
		"issuer":                 base,
		"registration_endpoint":  base + registerPath,
		"authorization_endpoint": base + authorizePath,
		"token_endpoint":         base + tokenPath,
		"revocation_endpoint":    base + revokePath,

		"response_types_supported":                       []string{"code"},
		"response_modes_supported":                       []string{"query"},
		"grant_types_supported":                          []string{byCode, byRefresh},
		"code_challenge_methods_supported":               []string{"S256"},
		"token_endpoint_auth_methods_supported":          []string{"none"},
		"revocation_endpoint_auth_methods_supported":     []string{"none"},
		"authorization_response_iss_parameter_supported": true,
	})
}

// A refusal is an error in the form that OAuth gives them.
type refusal struct {
	Code string `json:"error"`
	Why  string `json:"error_description"`
}

func (r refusal) Error() string { return r.Why }

// endpoint serves a request from a client's program.
func endpoint(status int, answer func(*http.Request) (any, error)) http.Handler {
	return http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := answer(r)
		if refused, ok := errors.AsType[refusal](err); ok {
			writeJSON(w, http.StatusBadRequest, refused)
		} else if err != nil {
			writeJSON(w, http.StatusInternalServerError, refusal{"server_error", err.Error()})
		} else {
			writeJSON(w, status, result)
		}
	}), maxRequest)
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // A client that has gone cannot be told.
}
