package server

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"ocx/internal/client"
	"ocx/internal/tool"
)

func TestDrainFinishesCallsAndCutsWaits(t *testing.T) {
	leaving, leave := context.WithCancel(t.Context())
	d := &drain{leaving: leaving, until: map[net.Conn]time.Time{}}
	entered, finish := make(chan struct{}, 3), make(chan struct{})
	web := httptest.NewUnstartedServer(d.handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		entered <- struct{}{}
		if r.URL.Path == "/poll" {
			defer tool.Waiting(r.Context())()
		}
		select {
		case <-finish:
		case <-r.Context().Done():
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})))
	web.Config.ConnState = d.track
	web.Start()
	defer web.Close()

	conns := map[string]net.Conn{}
	for _, path := range []string{"/late", "/poll", "/work"} {
		conn, err := net.Dial("tcp", web.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		conns[path] = conn
	}
	send := func(path string) {
		fmt.Fprintf(conns[path], "GET %s HTTP/1.1\r\nHost: a\r\n\r\n", path)
		<-entered
	}
	expect := func(path string, status int, last bool) {
		response, err := http.ReadResponse(bufio.NewReader(conns[path]), nil)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != status || response.Close != last {
			t.Errorf("%s got %s, and its connection closes: %v", path, response.Status, response.Close)
		}
	}
	send("/poll")
	send("/work")
	leave()
	expect("/poll", http.StatusServiceUnavailable, false)
	send("/late")
	if !d.busy() {
		t.Error("it would leave two calls")
	}
	close(finish)
	expect("/work", http.StatusOK, false)
	expect("/late", http.StatusOK, true)
	if d.wait(); d.busy() {
		t.Error("it waits on idle connections")
	}
}

func TestDrainOutlastsOurClientsUseOfAConnection(t *testing.T) {
	d := &drain{leaving: t.Context(), until: map[net.Conn]time.Time{}}
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"ok": true, "tool": "whence", "result": %q}`, r.RemoteAddr)
	}))
	web.Config.ConnState = d.track
	web.Start()
	defer web.Close()
	c, err := client.New(client.Credentials{Server: web.URL})
	if err != nil {
		t.Fatal(err)
	}
	whence := func() (address string) {
		if err := c.Call(t.Context(), "whence", nil, &address); err != nil {
			t.Fatal(err)
		}
		return address
	}
	before := whence()
	if d.wait(); whence() == before {
		t.Error("a call went over a connection that the server was about to close")
	}
}
