package gate

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// resolverOf gives every name one address, and uses no network.
func resolverOf(address [4]byte) *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			query := make([]byte, 1024) // its length, a header of 12 bytes, a name, a type and a class
			if _, err := far.Read(query); err != nil {
				return
			}
			end := 14 + slices.Index(query[14:], 0) + 5
			answer := slices.Concat(query[2:4], []byte{0x81, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[14:end])
			if isA := query[end-3] == 1; isA {
				answer[7] = 1
				answer = slices.Concat(answer, []byte{0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4}, address[:])
			}
			_, _ = far.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
		}()
		return near, nil
	}}
}

func hostOf(address string) string { return must(url.Parse(address)).Host }

func portOf(address string) string { return ":" + must(url.Parse(address)).Port() }

func through(gate string) *http.Transport {
	return &http.Transport{Proxy: http.ProxyURL(must(url.Parse(gate)))}
}

func connect(t *testing.T, gate, to string) (conn net.Conn, status int) {
	conn = must(net.Dial("tcp", hostOf(gate)))
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
	return connectOver(conn, to)
}

func connectOver(conn net.Conn, to string) (net.Conn, int) {
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", to)
	reader := bufio.NewReader(conn)
	status := must(http.ReadResponse(reader, &http.Request{Method: http.MethodConnect})).StatusCode //nolint:bodyclose // its body is the tunnel
	return resume(conn, reader), status
}

func describe(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "%s %s %s", r.Host, r.RequestURI, r.Header["Proxy-Authorization"])
}

func TestAllowList(t *testing.T) {
	list := parseAllowList([]string{"Example.COM.", "db.test:5432", "*.example.org", "*.alt.test:8443", "in.example.org", "[::1]:81", "bad host"})
	for hostPort, want := range map[string]reach{
		"example.com:80": anyAddress, "EXAMPLE.com.:443": anyAddress, "example.com:22": denied, "www.example.com:443": denied,
		"db.test:5432": anyAddress, "db.test:443": denied, "[0::1]:81": anyAddress,
		"a.b.example.org:443": publicOnly, "in.example.org:443": anyAddress, "example.org:443": denied,
		"badexample.org:443": denied, "a.example.org.evil.test:443": denied, "a.example.org:8443": denied,
		"a.alt.test:8443": publicOnly, "a.alt.test:443": denied,
	} {
		d, ok := parseDestination(hostPort, 0)
		if got := list.reach(d); !ok || got != want || parseAllowList([]string{"*"}).reach(d) != publicOnly {
			t.Errorf("%s: got %d, want %d", hostPort, got, want)
		}
		if parseAllowList([]string{d.entry()}).reach(d) != anyAddress {
			t.Errorf("%s is not allowed by %s", hostPort, d.entry())
		}
	}
	for _, bad := range []string{"", ":80", "a..b", "-rf", "a$(b)c", "a:0", "a:65536", "a:b", "é.test", "[fe80::1%eth0]:80", strings.Repeat("a.", 127) + "a"} {
		if d, ok := parseDestination(bad, 80); ok {
			t.Errorf("%q passed as %v", bad, d)
		}
	}
}

func TestIsPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "203.0.113.7 100.128.0.1 172.32.0.1 ::ffff:203.0.113.7 64:ff9b::203.0.113.7 2600::1",
		false: `0.0.0.0 0.1.2.3 127.0.0.2 10.0.0.1 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255
			:: ::1 fe80::1 fe80::1%eth0 fd00::1 ff02::1 ::ffff:10.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: want %t", address, want)
			}
		}
	}
}

func TestProxyReachesExactEntries(t *testing.T) {
	plain, secure := mock(t, describe), httptest.NewTLSServer(http.HandlerFunc(describe))
	defer secure.Close()
	g, gate := start(t, Config{Allow: []string{"registry.test" + portOf(plain), hostOf(secure.URL)}})
	askWith(t, through(gate), "GET http://Registry.test"+portOf(plain)+"/a%2Fb?x=1;y", "", "Proxy-Authorization", "x").expect(t, 200, " /a%2Fb?x=1;y []")
	transport := through(gate)
	transport.TLSClientConfig = secure.Client().Transport.(*http.Transport).TLSClientConfig
	askWith(t, transport, "GET "+secure.URL+"/tls", "").expect(t, 200, "/tls")
	if denied := g.Denied(); denied != nil {
		t.Errorf("denied %s", denied)
	}
}

func TestProxyDenies(t *testing.T) {
	port := portOf(mock(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was reached", r.Host) }))
	for _, c := range []struct {
		allow, why string
		suggested  []string
	}{
		{"other.test", "not on this run's allow-list", []string{"a.wild.test" + port}},
		{"*.wild.test" + port, "the node's own loopback", nil},
		{"*", "the node's own loopback", nil},
	} {
		g, gate := start(t, Config{Allow: []string{c.allow}})
		got := askWith(t, through(gate), "GET http://a.wild.test"+port, "")
		got.expect(t, 403, c.why)
		if strings.Contains(got.body, "ocx environment --allow ") != (c.suggested != nil) {
			t.Errorf("with %s allowed, the gate said %q", c.allow, got.body)
		}
		if _, status := connect(t, gate, "a.wild.test"+port); status != http.StatusForbidden {
			t.Errorf("%v: CONNECT got %d", c, status)
		}
		if diff := cmp.Diff(c.suggested, g.Denied()); diff != "" {
			t.Errorf("denied (-want +got):\n%s", diff)
		}
	}
}

func TestDeniedIsFitToShow(t *testing.T) {
	g, gate := start(t, Config{Secrets: []string{"Real-Key"}})
	connect(t, gate, "a$b.test:443")
	connect(t, gate, "Real-Key.test:443")
	for i := range maxDenied + 1 {
		connect(t, gate, fmt.Sprintf("H%d.test:443", i))
	}
	if denied := g.Denied(); len(denied) != maxDenied || denied[0] != "h0.test" {
		t.Errorf("denied %s", denied)
	}
}

func TestProxyChainsThroughTheNodes(t *testing.T) {
	nodeProxy := must(url.Parse(mock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			describe(w, r)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n\r\n%s %s", r.Host, r.Header["Proxy-Authorization"])
	})))
	nodeProxy.User = url.UserPassword("a", "b")
	port := ":" + nodeProxy.Port()
	g, gate := start(t, Config{Allow: []string{"far.test" + port, "*.wild.test" + port}}, func(g *Gate) { g.outside.nodeProxy = http.ProxyURL(nodeProxy) })

	askWith(t, through(gate), "GET http://far.test"+port+"/x", "").expect(t, 200, "http://far.test"+port+"/x [Basic YTpi]")
	conn, _ := connect(t, gate, "far.test"+port)
	if got := string(must(io.ReadAll(conn))); got != "far.test"+port+" [Basic YTpi]" {
		t.Errorf("the tunnel gave %q", got)
	}
	askWith(t, through(gate), "GET http://a.wild.test"+port, "").expect(t, 403, "the node's own loopback")

	// Choosing a way dials nothing.
	o := &outside{resolver: resolverOf([4]byte{203, 0, 113, 7}), nodeProxy: g.outside.nodeProxy}
	if way, err := o.way(t.Context(), "https", destination{"a.wild.test", 443}, publicOnly); way.via != nodeProxy {
		t.Errorf("a public name: %v, %v", way, err)
	}
	o.resolver = resolverOf([4]byte{10, 0, 0, 1})
	if _, err := o.way(t.Context(), "https", destination{"a.wild.test", 443}, publicOnly); !errors.Is(err, errPrivate) {
		t.Errorf("a private name: %v", err)
	}
	o.resolver.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }
	if _, err := o.way(t.Context(), "https", destination{"a.wild.test", 443}, publicOnly); !errors.Is(err, errUnresolved) {
		t.Errorf("an unknown name: %v", err)
	}
}

func TestTunnelToTheGateItself(t *testing.T) {
	_, gate := start(t, Config{Server: runOn(mock(t, describe))})
	conn, _ := connect(t, gate, hostOf(gate))
	inside := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	askWith(t, inside, "POST "+gate+toolPath+"echo", "").expect(t, 200, toolPath+"echo")

	outer, _ := connect(t, gate, "localhost"+portOf(gate))
	if _, status := connectOver(outer, hostOf(gate)); status != http.StatusForbidden {
		t.Errorf("a tunnel in a tunnel got %d", status)
	}
}

func TestTunnelsEndWithTheirListener(t *testing.T) {
	far := mock(t, describe)
	g, first := start(t, Config{Allow: []string{hostOf(far)}})
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = g.Serve(l) }()
	for _, c := range []struct {
		gate string
		end  func()
	}{{"http://" + l.Addr().String(), func() { l.Close() }}, {first, g.Close}} {
		conn, status := connect(t, c.gate, hostOf(far))
		c.end()
		if _, err := conn.Read(make([]byte, 1)); status != http.StatusOK || !errors.Is(err, io.EOF) {
			t.Errorf("status %d, then %v", status, err)
		}
	}
}
