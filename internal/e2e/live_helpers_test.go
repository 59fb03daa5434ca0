package e2e

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"ocx/internal/client"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

const livePath = "/ext/ocx2-cgi/live/"

// as returns a client of the login that AddUser's flag stands for; given "", of the admin.
func (n node) as(flag string) *client.Client {
	n.t.Helper()
	if flag == "" {
		flag = n.Credentials
	}
	credentials, err := client.ReadCredentials(strings.TrimPrefix(flag, "--credentials="))
	ocxtest.Must(n.t, err)
	c, err := client.New(credentials)
	ocxtest.Must(n.t, err)
	return c
}

// afar returns a command line as it is given on a machine that holds no runs.
func (n node) afar(flag string, args ...string) []string {
	if flag == "" {
		flag = "--credentials=" + n.Credentials
	}
	return append(args, flag, "--root", filepath.Join(n.Home, "afar"))
}

// A heard is all that a stream has sent so far.
type heard struct {
	t     *testing.T
	close func()
	ended atomic.Bool

	mu   sync.Mutex
	text strings.Builder // guarded by mu
}

func (h *heard) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.text.Write(p)
}

func (h *heard) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.text.String()
}

func (h *heard) hears(part string) {
	h.t.Helper()
	ocxtest.WaitFor(h.t, part+" in the stream", func() bool { return strings.Contains(h.String(), part) })
}

// pieces returns the data of each whole event.
func (h *heard) pieces() (pieces []protocol.Piece) {
	for line := range strings.Lines(h.String()) {
		var piece protocol.Piece
		if data, ok := strings.CutPrefix(line, "data: "); ok && json.Unmarshal([]byte(data), &piece) == nil {
			pieces = append(pieces, piece)
		}
	}
	return pieces
}

func (h *heard) stdout() (text string) {
	for _, piece := range h.pieces() {
		text += piece.Stdout
	}
	return text
}

// open starts a stream of events, of which nothing is read yet.
func (n node) open(c *client.Client, route string) io.ReadCloser {
	n.t.Helper()
	response, err := c.Do(n.t.Context(), http.MethodGet, livePath+route, "", nil)
	ocxtest.Must(n.t, err)
	if response.Header.Get("Content-Type") != "text/event-stream" {
		defer response.Body.Close()
		n.t.Fatalf("%s answered %s", route, response.Status)
	}
	return response.Body
}

func (n node) listen(c *client.Client, route string) *heard {
	n.t.Helper()
	body := n.open(c, route)
	h := &heard{t: n.t, close: func() { body.Close() }}
	go func() {
		defer h.ended.Store(true)
		_, _ = io.Copy(h, body) // it ends with the test
	}()
	return h
}

// refuses checks the status and the words with which a live route turns a client away.
func (n node) refuses(c *client.Client, route string, status int, words string) {
	n.t.Helper()
	response, err := c.Do(n.t.Context(), http.MethodGet, route, "", nil)
	ocxtest.Must(n.t, err)
	defer response.Body.Close()
	if response.StatusCode != status {
		n.t.Fatalf("%s answered %s, want %d", route, response.Status, status)
	}
	said, _ := io.ReadAll(response.Body)
	ocxtest.Contains(n.t, string(said), words)
}

// A pane is a web page's end of a terminal.
type pane struct {
	*heard
	conn *websocket.Conn
}

func (n node) pane(c *client.Client, run, want string) pane {
	n.t.Helper()
	conn, err := c.Terminal(n.t.Context(), run)
	ocxtest.Must(n.t, err)
	p := pane{&heard{t: n.t}, conn}
	go func() {
		defer p.ended.Store(true)
		_, _ = io.Copy(p, websocket.NetConn(n.t.Context(), conn, websocket.MessageBinary)) // it ends with the test
	}()
	p.send('h', `{"version":1,"want":"`+want+`","cells":true}`)
	return p
}

func (p pane) send(kind byte, body string) {
	p.t.Helper()
	frame := append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(body))), body...)
	ocxtest.Must(p.t, p.conn.Write(p.t.Context(), websocket.MessageBinary, frame))
}

// A tap stands between a node and its server, and counts the node's links.
type tap struct {
	url        string
	made, open atomic.Int32
}

func newTap(t *testing.T, server string) *tap {
	target, err := url.Parse(server)
	ocxtest.Must(t, err)
	proxy, tap := httputil.NewSingleHostReverseProxy(target), new(tap)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, client.NodeRoute("live")) {
			tap.made.Add(1)
			tap.open.Add(1)
			defer tap.open.Add(-1)
		}
		proxy.ServeHTTP(w, r)
	}))
	front.Config.BaseContext = func(net.Listener) context.Context { return t.Context() } // ends the long polls
	front.Start()
	t.Cleanup(front.Close)
	tap.url = front.URL
	return tap
}
