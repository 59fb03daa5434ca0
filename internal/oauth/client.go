package oauth

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

const (
	clientPrefix = "c1." // the version of an id's form
	maxRedirects = 1000  // bytes in all, which keeps an id short enough for a URL
	maxName      = 100
)

// A client is what a program registered. Nobody has checked that the name is its own.
type client struct {
	Name      string   `json:"client_name,omitempty"`
	Redirects []string `json:"redirect_uris"`
}

func (s *Server) register(r *http.Request) (any, error) {
	var c client
	if err := json.NewDecoder(r.Body).Decode(&c); err != nil {
		return nil, refusal{"invalid_client_metadata", fmt.Sprintf("send a JSON object of up to %d bytes, with redirect_uris as a list", maxRequest)}
	}
	if len(c.Name) > maxName || strings.ContainsFunc(c.Name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return nil, refusal{"invalid_client_metadata", fmt.Sprintf("client_name is one line of up to %d bytes", maxName)}
	}
	if len(c.Redirects) == 0 || len(strings.Join(c.Redirects, " ")) > maxRedirects || slices.ContainsFunc(c.Redirects, unsafe) {
		return nil, refusal{"invalid_redirect_uri", fmt.Sprintf(
			"give redirect_uris that are https, or http on loopback, in ASCII, with no user or fragment, and up to %d bytes in all", maxRedirects)}
	}
	body, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	id := clientPrefix + rand.Text() + "." + base64.RawURLEncoding.EncodeToString(body)
	return map[string]any{
		"client_id":                  id + "." + s.Record.Vault.Seal("client "+id),
		"client_name":                c.name(),
		"redirect_uris":              c.Redirects,
		"grant_types":                []string{byCode, byRefresh},
		"response_types":             []string{"code"},
		"token_endpoint_auth_method": "none",
	}, nil
}

// client returns what was registered under an id.
func (s *Server) client(id string) (c client, err error) {
	parts := strings.Split(id, ".")
	if len(parts) != 4 || !s.Record.Vault.Sealed("client "+strings.Join(parts[:3], "."), parts[3]) {
		return c, refusal{"invalid_client", "this project did not give out that client_id; register again"}
	}
	body, err := base64.RawURLEncoding.DecodeString(parts[2])
	if err == nil {
		err = json.Unmarshal(body, &c)
	}
	return c, err
}

func (c client) name() string { return cmp.Or(c.Name, "A program with no name") }

// redirectsTo reports whether the client registered an address. A program on the user's own machine
// cannot know its port beforehand, so on loopback any will do.
func (c client) redirectsTo(address string) bool {
	return slices.ContainsFunc(c.Redirects, func(own string) bool { return anyPort(own) == anyPort(address) })
}

func anyPort(address string) string {
	if u, err := url.Parse(address); err == nil && u.Port() != "" && onLoopback(u) {
		return strings.Replace(address, "//"+u.Host, "//"+strings.TrimSuffix(u.Host, ":"+u.Port()), 1)
	}
	return address
}

func onLoopback(u *url.URL) bool {
	return u.Scheme == "http" && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname())
}

// unsafe reports whether a code sent to an address could be overheard, or its host be misread.
func unsafe(address string) bool {
	u, err := url.Parse(address)
	odd := func(r rune) bool { return r <= ' ' || r > '~' || r == '#' || r == '\\' }
	return err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsFunc(address+u.Host, odd) || u.Scheme != "https" && !onLoopback(u)
}
