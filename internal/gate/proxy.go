package gate

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

var errNotAllowed = errors.New("it is not on this run's allow-list")

// ProxyEnv returns the variables that make programs use the gate at gateURL as their proxy.
//
// The sandbox's loopback is exempt, unless the allow-list names a port of the node's, which only the
// proxy reaches. Few programs can exempt one port and not another, so then all go by the proxy, which
// leads them back into the sandbox. A program that asks the proxy for the gate is served all the same.
func ProxyEnv(gateURL string, allow []string) map[string]string {
	_, address, _ := strings.Cut(gateURL, "://")
	address, _, _ = strings.Cut(address, "/")
	exempt := address
	if !slices.ContainsFunc(allow, protocol.IsLoopback) {
		exempt += ",localhost,.localhost,127.0.0.1,::1,0.0.0.0"
	}
	env := map[string]string{"NODE_USE_ENV_PROXY": "1"}
	for name, value := range map[string]string{"http_proxy": "http://" + address, "https_proxy": "http://" + address, "no_proxy": exempt} {
		env[name] = value
		env[strings.ToUpper(name)] = value
	}
	// Java reads none of those. It would announce JAVA_TOOL_OPTIONS at each start, so its build tools get their own.
	host, port, _ := strings.Cut(address, ":")
	java := fmt.Sprintf("-Dhttp.proxyHost=%s -Dhttp.proxyPort=%s -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]s", host, port)
	if exempt == address {
		java += " -Dhttp.nonProxyHosts=" // by default, the loopback
	}
	env["GRADLE_OPTS"] = java
	env["MAVEN_OPTS"] = java + " -Daether.connector.http.useSystemProperties=true"
	return env
}

func urlDestination(u *url.URL) (destination, bool) {
	port, known := map[string]int{"http": 80, "https": 443}[u.Scheme]
	d, ok := parseDestination(u.Host, port)
	return d, ok && known
}

// destinationOf returns where a proxy request wants to go, and by what scheme.
func destinationOf(r *http.Request) (d destination, scheme string, ok bool) {
	if r.Method != http.MethodConnect {
		d, ok = urlDestination(r.URL)
		return d, r.URL.Scheme, ok
	}
	if d, ok = parseDestination(r.URL.Host, 443); d.port == 80 {
		return d, "http", ok
	}
	return d, "https", ok
}

// isForGate reports whether a proxy request names the address on which it arrived.
func isForGate(r *http.Request) bool {
	local, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	d, _, ok := destinationOf(r)
	return isTCP && ok && d.port == local.Port && (d.host == local.IP.String() || d.host == "localhost")
}

// proxy serves a CONNECT, or a request with an absolute URI.
func (g *Gate) proxy(w http.ResponseWriter, r *http.Request) {
	d, scheme, ok := destinationOf(r)
	if !ok {
		http.Error(w, "OCX: that is not a host and port that the proxy could reach.", http.StatusForbidden)
		return
	}
	if isForGate(r) {
		g.tunnelToGate(w, r)
		return
	}
	reach := g.allowed.reach(d)
	if loopback := g.outside.loopbackOf(r.Context(), d); len(loopback) > 0 {
		// The sandbox's own server comes first. The node's is reached only by an entry that names it.
		if far := dialInside(r, loopback, d.port); far != nil {
			g.serveInside(w, r, d, far)
			return
		}
		if reach != anyAddress {
			g.refuseInside(w, r, d)
			return
		}
	}
	if reach == denied {
		g.cannotReach(w, d, errNotAllowed)
		return
	}
	way, err := g.outside.way(r.Context(), scheme, d, reach)
	switch {
	case err != nil:
		g.cannotReach(w, d, err)
	case r.Method == http.MethodConnect:
		g.tunnel(w, r, way, d)
	default:
		forward(w, r, d, g.outside.transport(way), func(err error) { g.cannotReach(w, d, err) })
	}
}

// forward passes on a request with an absolute URI, also one that asks for a WebSocket.
func forward(w http.ResponseWriter, r *http.Request, d destination, transport http.RoundTripper, failed func(error)) {
	forwarder := httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Host = d.String()
			p.Out.URL.RawQuery = p.In.URL.RawQuery
		},
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      noLog(),
		ErrorHandler:  func(_ http.ResponseWriter, _ *http.Request, err error) { failed(err) },
	}
	forwarder.ServeHTTP(w, r)
}

func (g *Gate) cannotReach(w http.ResponseWriter, d destination, err error) {
	entry := d.entry()
	if errors.Is(err, errLoopback) { // to allow it would open a port of the node, so that is never suggested
		http.Error(w, fmt.Sprintf("OCX denied %s: %v.", entry, errLoopback), http.StatusForbidden)
		return
	}
	for _, denial := range []error{errNotAllowed, errPrivate, errUnresolved} {
		if !errors.Is(err, denial) {
			continue
		}
		if !g.spellsSecret(entry) { // the list is shown to people
			g.noteDenied(entry)
		}
		words := fmt.Sprintf("OCX denied %s: %v.\nAn admin can allow it with: ocx environment --allow %s", entry, denial, tool.Quote(entry))
		http.Error(w, words, http.StatusForbidden)
		return
	}
	http.Error(w, fmt.Sprintf("OCX cannot reach %s: %v", entry, err), http.StatusBadGateway)
}

// spellsSecret reports whether a host's name, which is in lower case, holds a secret.
func (g *Gate) spellsSecret(host string) bool {
	for _, secret := range g.keys.Load().secrets {
		if secret = strings.ToLower(strings.TrimSpace(secret)); secret != "" && strings.Contains(host, secret) {
			return true
		}
	}
	return false
}
