package gate

import (
	"net"
	"net/http"
	"net/netip"
	"testing"

	"github.com/coder/websocket"
)

// A oneServer is a sandbox's listener, beside which one server listens, at port 3000.
type oneServer struct {
	net.Listener
	server string
}

func (s oneServer) DialInside(address netip.AddrPort) (net.Conn, error) {
	if address.Port() != 3000 {
		return nil, errNoListener
	}
	return net.Dial("tcp", hostOf(s.server))
}

func startBeside(t *testing.T, config Config, server http.HandlerFunc) (*Gate, string) {
	g, _ := start(t, config)
	inside := oneServer{must(net.Listen("tcp", "127.0.0.1:0")), mock(t, server)}
	go func() { _ = g.Serve(inside) }()
	return g, "http://" + inside.Addr().String()
}

func TestTheNodesLoopbackIsNeitherReachedNorSuggested(t *testing.T) {
	port := portOf(mock(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was reached", r.Host) }))
	g, gate := startBeside(t, Config{Allow: []string{"*", "*.localhost" + port}}, describe)
	for _, host := range []string{"localhost", "LOCALHOST.", "app.localhost", "127.0.0.1", "127.0.0.2", "[::1]", "0.0.0.0", "[::]", "[::ffff:127.0.0.1]"} {
		askWith(t, through(gate), "GET http://"+host+":3000/own", "").expect(t, 200, host+":3000 /own")
		if response, err := (&http.Client{Transport: through(gate)}).Get("http://" + host + port); err == nil {
			response.Body.Close()
			t.Errorf("%s: a port with no listener answered %s", host, response.Status)
		}
		if _, status := connect(t, gate, host+port); status != http.StatusBadGateway {
			t.Errorf("%s: CONNECT got %d", host, status)
		}
	}
	if denied := g.Denied(); denied != nil {
		t.Errorf("denied %s", denied)
	}
}

func TestAWebSocketReachesTheSandboxsOwnServer(t *testing.T) {
	_, gate := startBeside(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		conn := must(websocket.Accept(w, r, nil))
		defer conn.Close(websocket.StatusNormalClosure, "")
		if kind, message, err := conn.Read(r.Context()); err == nil {
			_ = conn.Write(r.Context(), kind, message)
		}
	})
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: through(gate)}}
	conn, _, err := websocket.Dial(t.Context(), "ws://localhost:3000", options) //nolint:bodyclose // its body is the connection
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(websocket.StatusNormalClosure, "")
	if err := conn.Write(t.Context(), websocket.MessageText, []byte("ping")); err != nil {
		t.Fatal(err)
	}
	if _, echo, err := conn.Read(t.Context()); string(echo) != "ping" {
		t.Errorf("got %q, %v", echo, err)
	}
}
