package server

import (
	"crypto/rand"
	"mime"
	"net/http"
	"strings"

	"ocx/internal/web"
)

// wantsJSON reports whether a call of a tool comes from a program.
func wantsJSON(r *http.Request) bool {
	media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	query := r.URL.Query()
	return strings.HasPrefix(r.Header.Get("Authorization"), "Bearer ") || media == "application/json" || query.Has("json") && query.Get("json") != "false"
}

func (s *Server) servePage(w http.ResponseWriter, r *http.Request) {
	caller, err := s.admit(r)
	if err == nil {
		err = s.checkToken(r, caller.Login) // However the visitor signed in.
	}
	ext, underFossil := extensionOf(r)
	visit := web.Visit{Call: s.callOf(r, caller), Vault: s.record.Vault, CSRF: s.csrfToken(r, caller.Login), Nonce: ext.nonce, Live: !underFossil}
	if !underFossil {
		visit.Nonce = rand.Text()
		visit.Dress = func(status int, title string, body []byte) { s.dress(w, r, status, title, body, visit.Nonce) }
	}
	if err != nil {
		web.Fail(w, r, err, visit)
		return
	}
	web.Serve(w, r, r.PathValue("tool"), visit)
}
