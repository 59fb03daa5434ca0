package gate

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"
)

const connectWait = 30 * time.Second

// These refuse what only a wildcard allows.
var (
	errPrivate    = errors.New("it has a private address, which a wildcard does not reach")
	errLoopback   = errors.New("it leads to the node's own loopback, which a wildcard does not reach")
	errUnresolved = errors.New("this node cannot look it up, and so cannot tell that a wildcard may reach it")
)

// newTransport returns a transport that uses the node's own proxy, except for loopback.
func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = maxModelCalls
	return transport
}

// outside is how the proxy reaches the network.
type outside struct {
	resolver  *net.Resolver
	hostsFile *net.Resolver
	nodeProxy func(*http.Request) (*url.URL, error)

	// A connection that was dialled without the guard is never reused for a request that needs it.
	unguarded, guarded *http.Transport
}

func newOutside(patience time.Duration) *outside {
	o := &outside{resolver: net.DefaultResolver, hostsFile: hostsFileResolver(), nodeProxy: http.ProxyFromEnvironment}
	transport := func(guard bool) *http.Transport {
		t := newTransport()
		t.Proxy, t.DisableCompression, t.ResponseHeaderTimeout = nil, true, patience
		t.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) { return o.dial(ctx, address, guard) }
		return t
	}
	o.unguarded, o.guarded = transport(false), transport(true)
	o.unguarded.Proxy = func(r *http.Request) (*url.URL, error) { return o.nodeProxy(r) }
	return o
}

func (o *outside) close() {
	o.unguarded.CloseIdleConnections()
	o.guarded.CloseIdleConnections()
}

// dial guards at the last moment, so a name cannot change its address after the check.
func (o *outside) dial(ctx context.Context, address string, guard bool) (net.Conn, error) {
	dialer := net.Dialer{Timeout: connectWait, Resolver: o.resolver}
	if guard {
		dialer.Control = func(_, address string, _ syscall.RawConn) error {
			to, err := netip.ParseAddrPort(address)
			if err != nil {
				return errPrivate
			}
			return checkPublic(to.Addr())
		}
	}
	return dialer.DialContext(ctx, "tcp", address)
}

// checkPublic says why a wildcard does not reach an address, if it does not.
func checkPublic(address netip.Addr) error {
	switch {
	case isPublic(address):
		return nil
	case address.Unmap().IsLoopback() || address.Unmap().IsUnspecified():
		return errLoopback
	}
	return errPrivate
}

// A way is how one destination is reached: through the node's proxy, or else directly.
type way struct {
	via   *url.URL
	guard bool // dial only public addresses
}

func (o *outside) way(ctx context.Context, scheme string, d destination, r reach) (way, error) {
	via, err := o.nodeProxy(&http.Request{URL: &url.URL{Scheme: scheme, Host: d.String()}})
	switch {
	case err != nil:
		return way{}, errors.New("the node's own proxy setting is not valid") // err may show its password
	case via == nil:
		return way{guard: r == publicOnly}, nil
	case r == publicOnly:
		// The node's proxy does the dialling, so the name is all that can be checked.
		addresses, err := o.resolver.LookupNetIP(ctx, "ip", d.host)
		if err != nil {
			return way{}, errUnresolved
		}
		for _, address := range addresses {
			if err := checkPublic(address); err != nil {
				return way{}, err
			}
		}
	}
	return way{via: via}, nil
}

func (o *outside) transport(w way) *http.Transport {
	if w.guard {
		return o.guarded
	}
	return o.unguarded
}

// connect returns a connection to d.
func (o *outside) connect(ctx context.Context, w way, d destination) (net.Conn, error) {
	if w.via == nil {
		return o.dial(ctx, d.String(), w.guard)
	}
	proxy, ok := urlDestination(w.via)
	if !ok {
		return nil, errors.New("the node's own proxy is not an http or https one")
	}
	ctx, cancel := context.WithTimeout(ctx, connectWait)
	defer cancel()
	conn, err := o.dial(ctx, proxy.String(), false)
	if err != nil {
		return nil, fmt.Errorf("the node's own proxy: %w", err)
	}
	if w.via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: proxy.host})
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	tunnel, err := askForTunnel(conn, w.via.User, d)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the node's own proxy: %w", err)
	}
	return tunnel, nil
}

func askForTunnel(conn net.Conn, user *url.Userinfo, d destination) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: d.String()}, Host: d.String(), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(io.LimitReader(conn, maxHeader))
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // its body is the tunnel
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return resume(conn, reader), nil
}
