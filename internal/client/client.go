// Package client calls an OCX server over HTTP.
//
// A [Client] is one login, or one token, on one server. It signs requests to
// that server alone: it follows no redirect, and sends a password or token only
// over https or to this machine. Its errors are [tool.Error] values that keep
// the kind the server gave them; a server that cannot be reached is
// [tool.Unavailable], which means that trying again may help.
//
// [Find] works out which server a command means.
package client

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// A Client makes signed requests to one server. It is safe for concurrent use.
type Client struct {
	credentials Credentials
	token       string
	dryRun      bool
	private     bool // whether what is sent is hidden from the network
}

// New returns a client that signs in with the credentials, or not at all if
// they hold no login. It makes no request.
func New(credentials Credentials) (*Client, error) {
	server, err := parseServer(credentials.Server)
	if err != nil {
		return nil, err
	}
	credentials.Server = server.String()
	c := &Client{credentials: credentials, private: server.Scheme == "https" || isLoopback(server.Hostname())}
	if credentials.Login != "" && !c.private {
		return nil, c.exposed("password")
	}
	if credentials.Pending() {
		return nil, credentials.unapproved()
	}
	if strings.Contains(credentials.Login, ":") {
		return nil, tool.Errorf(tool.Setup, "the login %q holds a colon, which HTTP's Basic sign-in cannot carry", credentials.Login).
			WithFix("use a login without one")
	}
	return c, nil
}

func parseServer(server string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(server), "/"))
	// Neither message repeats the address, which may hold a password.
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "":
		return nil, tool.Errorf(tool.Setup, "the server's address is not the http or https URL of a project").
			WithFix("write it like https://example.org/project")
	case u.User != nil:
		return nil, tool.Errorf(tool.Setup, "the server's address holds a login").
			WithFix("put the login and password in a credentials file, and give --credentials FILE")
	}
	u.Host = strings.ToLower(u.Host)
	return u, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && address.IsLoopback())
}

func (c *Client) exposed(what string) error {
	return tool.Errorf(tool.Setup, "a %s sent to %s would cross the network unencrypted", what, c.URL()).
		WithFix("use the server's https address, or a tunnel to it on localhost")
}

// WithToken returns a client of the same server that signs with a bearer token.
func (c *Client) WithToken(token string) *Client {
	signed := *c
	signed.token = token
	return &signed
}

// WithDryRun returns a client whose every call of a tool is a dry run.
func (c *Client) WithDryRun() *Client {
	dry := *c
	dry.dryRun = true
	return &dry
}

// URL is the project's base URL, with no trailing slash.
func (c *Client) URL() string { return c.credentials.Server }

// Credentials returns what the client was made from.
func (c *Client) Credentials() Credentials { return c.credentials }

// httpClient is shared, so that all Clients reuse connections. The default
// transport bounds the wait for a connection, and uses no proxy for loopback.
var httpClient = sync.OnceValue(func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16 // a watcher holds a feed open beside its gate's calls
	transport.IdleConnTimeout = protocol.Reuse
	// Over HTTP/2 a call that gives up leaves its connection in use, even if the link is dead.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: time.Minute}
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
})

// Do sends a signed request to a path under the project's URL, and returns the
// response whatever its status. Only ctx bounds the wait for it.
func (c *Client) Do(ctx context.Context, method, pathAndQuery, contentType string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL()+"/"+strings.TrimPrefix(pathAndQuery, "/"), body)
	if err != nil {
		return nil, tool.Errorf(tool.Invalid, "cannot make a request: %w", err)
	}
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	if err := c.sign(request); err != nil {
		return nil, err
	}
	response, err := httpClient().Do(request)
	if err != nil {
		return nil, c.unreachable(err)
	}
	return response, nil
}

func (c *Client) sign(request *http.Request) error {
	switch {
	case c.token != "" && !c.private:
		return c.exposed("token")
	case c.token != "":
		request.Header.Set("Authorization", "Bearer "+c.token)
		addCookie(request, TokenCookie, c.token)
	case c.credentials.Login != "":
		request.SetBasicAuth(c.credentials.Login, c.credentials.Password)
		addCookie(request, BasicCookie, "1")
	}
	return nil
}

func (c *Client) unreachable(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // the wrapper only repeats the URL
	}
	var untrusted *tls.CertificateVerificationError
	switch {
	case errors.Is(err, context.Canceled):
		return tool.Errorf(tool.Unavailable, "stopped waiting for %s: %w", c.URL(), err)
	case errors.As(err, &untrusted):
		return tool.Errorf(tool.Setup, "the certificate of %s is not trusted: %w", c.URL(), untrusted.Err).
			WithFix("mend the server's certificate, or name its authority's file in SSL_CERT_FILE")
	case errors.Is(err, http.ErrSchemeMismatch):
		return tool.Errorf(tool.Setup, "%s speaks http, not https", c.URL()).WithFix("check the server's address")
	}
	return tool.Errorf(tool.Unavailable, "no answer from %s: %w", c.URL(), err).WithFix(tryAgain)
}

const tryAgain = "check that the server is running (ocx up starts one here), then try again"
