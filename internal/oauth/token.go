package oauth

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"time"

	"ocx/internal/vault"
)

// The two ways to a token.
const (
	byCode    = "authorization_code"
	byRefresh = "refresh_token"
)

const (
	codeLife    = 5 * time.Minute
	accessLife  = time.Hour
	refreshLife = 90 * 24 * time.Hour // from its last use
	minVerifier = 43                  // PKCE's, which makes one too long to guess
)

type tokens struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
	Refresh   string `json:"refresh_token"`
}

// token trades a code or a refresh token for a new pair of tokens.
func (s *Server) token(r *http.Request) (any, error) {
	form, err := readForm(r)
	if err != nil {
		return nil, err
	}
	way, secret := form.Get("grant_type"), form.Get("code")
	if way == byRefresh {
		secret = form.Get("refresh_token")
	} else if way != byCode {
		return nil, refusal{"unsupported_grant_type", "grant_type is " + byCode + " or " + byRefresh}
	}
	if _, err := s.client(form.Get("client_id")); err != nil {
		return nil, err
	}
	v := s.Record.Vault
	given := tokens{Type: "Bearer", ExpiresIn: int(accessLife.Seconds())}
	var refused error = refusal{"invalid_grant", "it is unknown, has expired, or was revoked; connect again"}
	err = v.ChangeGrant(r.Context(), grantID(v, secret), func(g *vault.Grant) (keep bool) {
		if refused = s.mismatch(*g, form); refused != nil {
			return true
		}
		if way == byCode && !matches(v, secret, g.Code) || way == byRefresh && !matches(v, secret, g.Refresh) {
			refused = refusal{"invalid_grant", "it has been used before, so all that came of it is now revoked; connect again"}
			return false
		}
		given.Access, g.Access = newSecret(v, secret)
		given.Refresh, g.Refresh = newSecret(v, secret)
		g.Code, g.AccessExpires, g.Expires = "", time.Now().Add(accessLife), time.Now().Add(refreshLife)
		return true
	})
	if err != nil {
		return nil, err
	}
	return given, refused
}

// mismatch says how a request differs from what was approved, if it does.
func (s *Server) mismatch(g vault.Grant, form url.Values) error {
	verifier := form.Get("code_verifier")
	digest := sha256.Sum256([]byte(verifier))
	switch {
	case !matches(s.Record.Vault, form.Get("client_id"), g.Client):
		return refusal{"invalid_grant", "it was given to another client"}
	case !names(form.Get("resource"), g.Resource):
		return refusal{"invalid_target", "it was approved for the resource " + g.Resource}
	case form.Get("grant_type") == byRefresh:
		return nil
	case form.Has("redirect_uri") && form.Get("redirect_uri") != g.Redirect:
		return refusal{"invalid_grant", "redirect_uri is not the one that the code was sent to"}
	case len(verifier) < minVerifier || base64.RawURLEncoding.EncodeToString(digest[:]) != g.Challenge:
		return refusal{"invalid_grant", "code_verifier does not fit the code_challenge"}
	}
	return nil
}

// names reports whether a resource indicator means resource. So does none, since there is only one.
func names(indicator, resource string) bool {
	return indicator == "" || strings.EqualFold(strings.TrimSuffix(indicator, "/"), resource)
}

// revoke ends the grant of any token that it was ever given. An unknown token is no error.
func (s *Server) revoke(r *http.Request) (any, error) {
	form, err := readForm(r)
	if err != nil {
		return nil, err
	}
	if form.Get("token") == "" {
		return nil, refusal{"invalid_request", "give the token to revoke"}
	}
	v := s.Record.Vault
	return struct{}{}, v.ChangeGrant(r.Context(), grantID(v, form.Get("token")), func(*vault.Grant) bool { return false })
}

func readForm(r *http.Request) (url.Values, error) {
	if err := r.ParseForm(); err != nil || len(r.PostForm) == 0 {
		return nil, refusal{"invalid_request", "send a short form, as application/x-www-form-urlencoded"}
	}
	return r.PostForm, once(r.PostForm)
}

// once refuses a parameter that is given twice, which two readers could take differently.
func once(values url.Values) error {
	for _, given := range values {
		if len(given) > 1 {
			return refusal{"invalid_request", "give each parameter once"}
		}
	}
	return nil
}
