package oauth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	_ "embed" // For the page.
	"encoding/base64"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"ocx/internal/tool"
	"ocx/internal/vault"
)

//go:embed consent.html
var consentHTML string

var consentPage = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(consentHTML)) })

// A consent is what a setup user is asked, or else why they are not.
type consent struct {
	Project, Client, Host, Tools, CSRF string
	Local                              bool // the host is the user's own machine
	Logins                             []tool.Caller

	Stopped, Fix string
}

// authorize asks a setup user about a client's request, and takes the answer. Anyone can register
// any address, so only that answer sends the browser there; a faulty request gets a page.
func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxRequest)
	h := w.Header()
	h.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	page, next, err := s.consent(r)
	if err == nil && next != "" {
		http.Redirect(w, r, next, http.StatusSeeOther)
		return
	}
	h.Set("Content-Type", "text/html; charset=utf-8")
	if err != nil {
		page = consent{Stopped: err.Error(), Fix: tool.FixOf(err)}
		w.WriteHeader(tool.KindOf(err).Status())
	}
	_ = consentPage().Execute(w, page) // A browser that has gone cannot be told.
}

// consent returns the page to show, or the address to go to.
func (s *Server) consent(r *http.Request) (page consent, next string, err error) {
	ctx, base, query := r.Context(), s.URL(r), r.URL.Query()
	g, redirect, err := s.requested(query, base+ResourcePath)
	if err != nil {
		return page, "", tool.Errorf(tool.Invalid, "the program that sent you here made a faulty request: %w", err)
	}
	visitor, csrf, err := s.Visitor(r)
	switch {
	case err != nil:
		return page, "", err
	case visitor.Login == "" && r.Method != http.MethodPost:
		return page, base + "/login?g=" + url.QueryEscape(authorizePath[1:]+"?"+query.Encode()), nil
	case visitor.Login == "" || !visitor.Has("s"):
		return page, "", tool.Errorf(tool.Refused, "only a setup user can approve a connector").WithFix("sign in as one at %s/login, and connect again", base)
	}
	logins, err := s.offered(ctx)
	if err != nil {
		return page, "", err
	}
	if r.Method != http.MethodPost {
		return consent{
			Project: s.Record.Name(), Client: g.Name, Host: redirect.Host, Local: onLoopback(redirect),
			Tools: strings.Join(ConnectorTools(), ", "), CSRF: csrf, Logins: logins,
		}, "", nil
	}

	g.Login, g.By = r.PostFormValue("login"), visitor.Login
	answer := redirect.Query()
	switch {
	case subtle.ConstantTimeCompare([]byte(r.PostFormValue("csrf")), []byte(csrf)) != 1:
		return page, "", tool.Errorf(tool.Refused, "this answer did not come from the page that asks").WithFix("connect again")
	case r.PostFormValue("answer") != "approve":
		answer.Set("error", "access_denied")
	case !slices.ContainsFunc(logins, func(c tool.Caller) bool { return c.Login == g.Login }):
		return page, "", tool.Errorf(tool.Refused, "no connector may act as %.64q", g.Login).WithFix("ocx connector LOGIN")
	default:
		code, err := s.approve(ctx, g)
		if err != nil {
			return page, "", err
		}
		answer.Set("code", code)
	}
	if query.Has("state") {
		answer.Set("state", query.Get("state"))
	}
	answer.Set("iss", base)
	redirect.RawQuery = answer.Encode()
	return page, redirect.String(), nil
}

// requested returns the grant that a client asks for, and where the answer goes.
func (s *Server) requested(query url.Values, resource string) (g vault.Grant, redirect *url.URL, err error) {
	if err := once(query); err != nil {
		return g, nil, err
	}
	c, err := s.client(query.Get("client_id"))
	if err != nil {
		return g, nil, err
	}
	g = vault.Grant{
		Client: seal(s.Record.Vault, query.Get("client_id")), Name: c.name(),
		Resource: resource, Redirect: query.Get("redirect_uri"), Challenge: query.Get("code_challenge"),
	}
	if g.Redirect == "" && len(c.Redirects) == 1 {
		g.Redirect = c.Redirects[0]
	}
	switch digest, err := base64.RawURLEncoding.DecodeString(g.Challenge); {
	case !c.redirectsTo(g.Redirect):
		return g, nil, errors.New("redirect_uri is not one that it registered")
	case query.Get("response_type") != "code":
		return g, nil, errors.New("response_type must be code")
	case query.Get("code_challenge_method") != "S256" || err != nil || len(digest) != sha256.Size:
		return g, nil, errors.New("it must give a code_challenge, with the code_challenge_method S256")
	case !names(query.Get("resource"), resource):
		return g, nil, errors.New("the only resource here is " + resource)
	}
	redirect, err = url.Parse(g.Redirect)
	return g, redirect, err
}

// offered returns the logins that a connector could be approved to act as now.
func (s *Server) offered(ctx context.Context) (offered []tool.Caller, err error) {
	logins, err := s.Record.Vault.Connectors(ctx)
	for _, login := range logins {
		if caller, err := MayActAs(ctx, s.Record, login); err == nil {
			offered = append(offered, caller)
		} else if tool.KindOf(err) == tool.Internal {
			return nil, err
		}
	}
	if err == nil && len(offered) == 0 {
		err = tool.Errorf(tool.Conflict, "this project has no login that a connector may act as").WithFix("run ocx connector LOGIN, and load this page again")
	}
	return offered, err
}

// approve keeps a grant, and returns its code.
func (s *Server) approve(ctx context.Context, g vault.Grant) (code string, err error) {
	v := s.Record.Vault
	code, g.Code = firstSecret(v)
	g.ID, g.Made, g.Expires = grantID(v, code), time.Now(), time.Now().Add(codeLife)
	return code, v.AddGrant(ctx, g)
}
