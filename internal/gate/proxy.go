package gate

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"ocx/internal/tool"
)

var errNotAllowed = errors.New("it is not on this run's allow-list")

// ProxyEnv returns the variables that make programs use the gate at gateURL as their proxy.
//
// Only the gate's own port is exempt, so that an allowed port of the host's
// loopback stays in reach. A program that cannot read a port there asks the
// proxy for the gate, and is served all the same.
func ProxyEnv(gateURL string) map[string]string {
	_, address, _ := strings.Cut(gateURL, "://")
	address, _, _ = strings.Cut(address, "/")
	env := map[string]string{"NODE_USE_ENV_PROXY": "1"}
	for name, value := range map[string]string{"http_proxy": "http://" + address, "https_proxy": "http://" + address, "no_proxy": address} {
		env[name], env[strings.ToUpper(name)] = value, value
	}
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
		forwarder := httputil.ReverseProxy{
			Rewrite: func(p *httputil.ProxyRequest) {
				p.Out.URL.Host, p.Out.URL.RawQuery = d.String(), p.In.URL.RawQuery
			},
			Transport:     g.outside.transport(way),
			FlushInterval: -1,
			ErrorLog:      noLog(),
			ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { g.cannotReach(w, d, err) },
		}
		forwarder.ServeHTTP(w, r)
	}
}

func (g *Gate) cannotReach(w http.ResponseWriter, d destination, err error) {
	entry := d.entry()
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
