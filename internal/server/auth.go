package server

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"net/http"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/tool"
)

// admit catches the record up, and returns who a request comes from.
func (s *Server) admit(r *http.Request) (tool.Caller, error) {
	ctx, repo := r.Context(), s.record.Repo
	if err := checkOrigin(r); err != nil {
		return tool.Caller{}, err
	}
	if err := s.record.CatchUp(ctx); err != nil {
		return tool.Caller{}, err
	}
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return s.bearer(ctx, token)
	}
	// Fossil drops the headers that tell where a request came from, so there a form needs its token.
	if ext, ok := extensionOf(r); ok && ext.login != "" {
		user, err := repo.User(ctx, ext.login)
		if err == nil {
			err = s.checkToken(r, ext.login)
		}
		if ext.login == "anonymous" { // Anyone who can read a captcha: letters, but no name to write under.
			user.Login = ""
		}
		return tool.Caller{Login: user.Login, Letters: string(user.Letters)}, err
	}
	if login, password, ok := r.BasicAuth(); ok {
		user, err := s.checkPassword(r, login, password)
		if errors.Is(err, fossil.ErrBadLogin) {
			err = tool.Errorf(tool.Unauthenticated, "the server does not know the login %.64q with that password", login)
		}
		return tool.Caller{Login: user.Login, Letters: string(user.Letters)}, err
	}
	if cookie, err := r.Cookie(repo.CookieName()); err == nil {
		if user, err := repo.UserByCookie(ctx, cookie.Value); !errors.Is(err, fossil.ErrBadLogin) {
			if err == nil {
				err = s.checkToken(r, user.Login)
			}
			return tool.Caller{Login: user.Login, Letters: string(user.Letters)}, err
		}
	}
	nobody, err := repo.User(ctx, "nobody")
	if errors.Is(err, fossil.ErrNotFound) {
		err = nil
	}
	return tool.Caller{Letters: string(nobody.Letters)}, err
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodHead {
		return // A link preview must not spend the link.
	}
	login, err := s.record.Vault.UseSignIn(r.Context(), r.URL.Query().Get("code"))
	if err == nil && login == "" {
		http.Error(w, "This sign-in link has been used, or has expired. `ocx open` makes a new one.", http.StatusForbidden)
		return
	}
	cookie := &http.Cookie{Name: s.record.Repo.CookieName(), Path: cmp.Or(prefixOf(r), "/"), HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode}
	if err == nil {
		cookie.Value, cookie.Expires, err = s.record.Repo.NewCookie(r.Context(), login)
	}
	if err != nil {
		s.fail(w, r, "sign-in", err)
		return
	}
	http.SetCookie(w, cookie)
	// Fossil drops the cookie from a CGI's redirect, so this one is a page that moves on at once.
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	console := baseURL(r) + Path + "/console"
	if _, underFossil := extensionOf(r); underFossil {
		fmt.Fprintf(w, `<!DOCTYPE html><meta http-equiv="refresh" content="0; url=%[1]s"><a href="%[1]s">You are signed in.</a>`, html.EscapeString(console))
		return
	}
	http.Redirect(w, r, console, http.StatusSeeOther)
}
