package server

import (
	"bufio"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
)

// pipes is a listener whose connections' deadlines follow virtual time.
type pipes chan net.Conn

func (l pipes) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l pipes) Close() error   { close(l); return nil }
func (l pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (l pipes) dial() net.Conn {
	near, far := net.Pipe()
	l <- far
	return near
}

func servePipes(t *testing.T, web *http.Server) pipes {
	l := make(pipes)
	go func() { _ = web.Serve(l) }()
	t.Cleanup(func() { web.Close() })
	return l
}

// get sends a request, and returns once the answer has begun.
func get(conn net.Conn, path string) (*http.Response, error) {
	if _, err := io.WriteString(conn, "GET "+path+" HTTP/1.1\r\nHost: a\r\n\r\n"); err != nil {
		return nil, err
	}
	return http.ReadResponse(bufio.NewReader(conn), nil)
}

func TestConnectionsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		c := newCrowd(2, slog.New(slog.NewTextHandler(&log, nil)))
		l := servePipes(t, &http.Server{Handler: http.NotFoundHandler(), ConnState: c.track})
		served := func(conn net.Conn) bool {
			response, err := get(conn, "/")
			return err == nil && response.Body.Close() == nil
		}
		first, second, third, fourth := l.dial(), l.dial(), l.dial(), l.dial()
		if served(third) || served(fourth) || !served(first) || !served(second) {
			t.Error("it does not serve just the first two")
		}
		first.Close()
		if synctest.Wait(); !served(l.dial()) {
			t.Error("a closed connection keeps its place")
		}
		if strings.Count(log.String(), "too many") != 1 {
			t.Errorf("want one warning in: %s", &log)
		}
	})
}

func TestRequestsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		door := newCrowd(1, slog.New(slog.DiscardHandler)).handler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
		call := func() *httptest.ResponseRecorder {
			w := httptest.NewRecorder()
			door.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/project"+Path+"/status", nil))
			return w
		}
		go call()
		synctest.Wait()
		if w := call(); w.Code != http.StatusServiceUnavailable || !strings.Contains(w.Body.String(), `"kind":"unavailable"`) {
			t.Errorf("one more gets %d %s", w.Code, w.Body)
		}
		close(release)
		if synctest.Wait(); call().Code != http.StatusOK {
			t.Error("a request that has ended keeps its place")
		}
	})
}
