package gate

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"

	"ocx/internal/protocol"
)

var errNoListener = errors.New("nothing listens there in this sandbox, whose loopback is its own")

// An Inside is a listener in a sandbox that can also connect to what else listens there.
type Inside interface {
	DialInside(address netip.AddrPort) (net.Conn, error)
}

// insideKey holds, in a request's context, the Inside on which it came.
type insideKey struct{}

// loopbackOf returns the addresses to try in the sandbox for d, or none if d is not on the loopback.
func (o *outside) loopbackOf(ctx context.Context, d destination) []netip.Addr {
	v4, v6 := netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()
	if address, err := netip.ParseAddr(d.host); err == nil {
		if !protocol.IsLoopback(d.String()) {
			return nil
		}
		return []netip.Addr{address.Unmap()} // Linux takes an unspecified address for the loopback
	}
	if protocol.IsLoopback(d.String()) {
		return []netip.Addr{v4, v6}
	}
	// The sandbox has the node's /etc/hosts, which may give the loopback other names.
	listed, _ := o.hostsFile.LookupNetIP(ctx, "ip", d.host+".") // most names are not there
	for i, address := range listed {
		listed[i] = address.Unmap()
	}
	return slices.DeleteFunc(listed, func(address netip.Addr) bool { return !address.IsLoopback() })
}

// hostsFileResolver looks in /etc/hosts alone. A name that is denied must not leave the node, even as a question.
func hostsFileResolver() *net.Resolver {
	refuse := func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }
	return &net.Resolver{PreferGo: true, Dial: refuse}
}

// dialInside connects to the first of the addresses at which the caller's sandbox listens. It returns nil if there is none.
func dialInside(r *http.Request, addresses []netip.Addr, port int) net.Conn {
	inside, ok := r.Context().Value(insideKey{}).(Inside)
	if !ok {
		return nil
	}
	for _, address := range addresses {
		if conn, err := inside.DialInside(netip.AddrPortFrom(address, uint16(port))); err == nil {
			return conn
		}
	}
	return nil
}

// serveInside passes a proxy request to a server of the sandbox's own, to which far is connected.
func (g *Gate) serveInside(w http.ResponseWriter, r *http.Request, d destination, far net.Conn) {
	defer far.Close()
	if r.Method == http.MethodConnect {
		g.join(w, r, far)
		return
	}
	transport := &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return far, nil },
		DisableKeepAlives: true, DisableCompression: true,
	}
	forward(w, r, d, transport, func(error) { hangUp() })
}

// refuseInside answers a request for a port at which nothing listens. Any answer to a plain request would
// pass for the server's own, and end the loop of a script that waits for that server to come up.
func (g *Gate) refuseInside(w http.ResponseWriter, r *http.Request, d destination) {
	if r.Method != http.MethodConnect {
		hangUp()
	}
	g.cannotReach(w, d, errNoListener)
}

// hangUp ends the handler, and closes its caller's connection with no answer.
func hangUp() { panic(http.ErrAbortHandler) }
