package app

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"ocx/internal/handover"
	"ocx/internal/protocol"
	"ocx/internal/server"
	"ocx/internal/tool"
)

// reach holds the inputs that say how a server is reached.
type reach struct {
	URL        string   `json:"url,omitempty" doc:"how the world reaches it, such as https://example.org/ocx; links, redirects and cookies follow this"`
	Cert       string   `json:"cert,omitempty" doc:"speak https, with the certificate chain in this PEM file; it is read again when it changes"`
	Key        string   `json:"key,omitempty" doc:"the certificate's key; by default it is in the same file"`
	TrustProxy []string `json:"trust_proxy,omitempty" doc:"believe X-Forwarded-For from this address or network"`
}

// A socket is where projects are served.
type socket struct {
	front    server.Front
	tls      *tls.Config
	listener net.Listener
}

// check returns a socket that has yet to listen.
func (in reach) check(call *tool.Call) (s *socket, err error) {
	s = &socket{front: server.Front{Projects: map[string]*server.Server{}, Log: logger()}}
	if s.front.URL, err = publicURL(in.URL); err != nil {
		return nil, err
	}
	for _, proxy := range in.TrustProxy {
		network, err := netip.ParsePrefix(proxy)
		if address, notOne := netip.ParseAddr(proxy); notOne == nil {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return nil, tool.Errorf(tool.Invalid, "--trust-proxy takes an address or a network, such as 127.0.0.1 or 10.0.0.0/8, not %.64q", proxy)
		}
		s.front.Proxies = append(s.front.Proxies, network)
	}
	switch {
	case in.Cert == "" && in.Key != "":
		return nil, tool.Errorf(tool.Invalid, "--key needs --cert")
	case in.Cert == "":
		return s, nil
	case s.front.URL == nil || s.front.URL.Scheme != "https":
		return nil, tool.Errorf(tool.Invalid, "--cert needs --url https://NAME[:PORT], with a name that the certificate holds")
	}
	if s.tls, err = server.TLS(absolute(call, in.Cert), absolute(call, cmp.Or(in.Key, in.Cert)), s.front.Log); err != nil {
		return nil, tool.Errorf(tool.Setup, "cannot use the certificate: %w", err).WithFix("give --cert and --key as PEM files that belong together")
	}
	return s, nil
}

// publicURL writes a URL as a browser would write its origin, since the two are compared.
func publicURL(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery+u.Fragment != "" {
		return nil, tool.Errorf(tool.Invalid, "--url must be like https://example.org or https://example.org/ocx")
	}
	if slices.ContainsFunc(strings.Split(u.Path, "/")[1:], func(part string) bool { return !protocol.IsName(part) }) {
		return nil, tool.Errorf(tool.Invalid, "for each part of the path in --url, %s", protocol.NameRule)
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return &url.URL{Scheme: u.Scheme, Host: host, Path: u.Path}, nil
}

func (s *socket) listen(process *handover.Process, address string) (err error) {
	if s.listener, err = process.Listen(address); err != nil {
		return tool.Errorf(tool.Setup, "%w; if OCX is not up already, choose another address with --listen HOST:PORT", err)
	}
	if s.tls != nil {
		s.listener = tls.NewListener(s.listener, s.tls)
	}
	return nil
}

func (s *socket) serve(ctx context.Context) error { return s.front.Serve(ctx, s.listener) }

// urls returns the socket's URL for the world, and for this machine's own logins. Those go around a
// proxy where they can.
func (s *socket) urls() (public, local string) {
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	local = "http://" + address.String()
	switch {
	case s.front.URL == nil:
		return local, local
	case s.tls != nil || !address.IP.IsLoopback():
		return s.front.URL.String(), s.front.URL.String()
	}
	return s.front.URL.String(), local + s.front.URL.Path
}

// warning says what is unsafe about the socket, if anything is.
func (s *socket) warning() string {
	if s.tls == nil && !s.listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		return "It takes passwords over plain http on " + s.listener.Addr().String() +
			", where the network can read them. Give --cert, or listen on 127.0.0.1 behind a proxy that speaks https."
	}
	if s.tls == nil && s.front.URL != nil && s.front.URL.Scheme == "http" {
		host := s.front.URL.Hostname()
		if address, _ := netip.ParseAddr(host); host != "localhost" && !address.IsLoopback() {
			return "It takes passwords over plain http at " + s.front.URL.String() + ", where the network can read them. Have the proxy speak https."
		}
	}
	return ""
}
