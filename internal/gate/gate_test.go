package gate

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"ocx/internal/client"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// start serves a gate, and returns it with its URL. Whatever name the gate looks up is this machine.
func start(t *testing.T, config Config, adjust ...func(*Gate)) (*Gate, string) {
	t.Helper()
	g := New(config)
	g.outside.resolver = resolverOf([4]byte{127, 0, 0, 1})
	g.outside.nodeProxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	for _, f := range adjust {
		f(g)
	}
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	served := make(chan error)
	go func() { served <- g.Serve(l) }()
	t.Cleanup(func() {
		g.Close()
		if err := <-served; err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	return g, "http://" + l.Addr().String()
}

// mock serves handler until the test ends, and returns its URL.
func mock(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// away holds a port that refuses connections until listen is called.
func away(t *testing.T) (address string, listen func() net.Listener) {
	fd := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0))
	file := os.NewFile(uintptr(fd), "socket")
	t.Cleanup(func() { file.Close() })
	must(0, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	port := must(syscall.Getsockname(fd)).(*syscall.SockaddrInet4).Port
	return "http://" + destination{"127.0.0.1", port}.String(), func() net.Listener {
		must(0, syscall.Listen(fd, 1))
		return must(net.FileListener(file))
	}
}

func runOn(server string) *client.Client {
	return must(client.New(client.Credentials{Server: server})).WithToken("run-token")
}

type reply struct {
	status int
	header http.Header
	body   string
	broke  error
}

// ask sends "METHOD URL" with headers given as name, value.
func ask(t *testing.T, request, body string, headers ...string) reply {
	t.Helper()
	return askWith(t, &http.Transport{}, request, body, headers...)
}

func askWith(t *testing.T, transport *http.Transport, request, body string, headers ...string) reply {
	t.Helper()
	defer transport.CloseIdleConnections()
	method, address, _ := strings.Cut(request, " ")
	r := must(http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := transport.RoundTrip(r)
	if err != nil {
		return reply{broke: err}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(data), err}
}

func (r reply) expect(t *testing.T, status int, text string) {
	t.Helper()
	if r.status != status || !strings.Contains(r.body, text) || r.broke != nil {
		t.Errorf("got %d %q (%v), want %d with %q", r.status, r.body, r.broke, status, text)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(20 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("never saw", what)
		}
	}
}

func TestPrefix(t *testing.T) {
	server := mock(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) })
	_, gate := start(t, Config{Server: runOn(server), Prefix: "/random", Allow: []string{hostOf(server)}})
	ask(t, "POST "+gate+"/random"+toolPath+"echo", "").expect(t, 200, toolPath+"echo")
	for _, prefix := range []string{"", "/rando", "/randon", "/randomx"} {
		ask(t, "POST "+gate+prefix+toolPath+"echo", "").expect(t, 404, "")
	}
	askWith(t, through(gate), "POST "+gate+"/random"+toolPath+"echo", "").expect(t, 200, toolPath+"echo")
	askWith(t, through(gate), "GET "+server+"/random", "").expect(t, 404, "")
	if _, status := connect(t, gate, hostOf(server)); status != http.StatusNotFound {
		t.Errorf("CONNECT got %d", status)
	}
}

func TestConnectionsWaitTheirTurn(t *testing.T) {
	places, done := make(chan struct{}, 1), make(chan struct{})
	l := &limitedListener{Listener: must(net.Listen("tcp", "127.0.0.1:0")), places: places, done: done}
	defer l.Close()
	for range 3 {
		defer must(net.Dial("tcp", l.Addr().String())).Close()
	}
	must(l.Accept()).Close()
	defer must(l.Accept()).Close()
	close(done)
	if _, err := l.Accept(); err == nil {
		t.Error("accepted a connection with no place for it")
	}
}
