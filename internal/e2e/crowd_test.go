//go:build long

package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"ocx/internal/client"
	"ocx/internal/oauth"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

// This runs alone, since it would take the spare ports that other tests have chosen.
func TestLongPollsFitAndConnectionsAreBounded(t *testing.T) {
	const polls, limit = 2000, 8192
	p := ocxtest.Up(t)
	poller, err := client.ReadCredentials(strings.TrimPrefix(p.AddUser("poller", "goC4wN"), "--credentials="))
	ocxtest.Must(t, err)

	// ask sends a request on a connection of its own, which stays open, and returns what awaits the answer.
	ask := func(method, path, body string) (answer func() (string, error)) {
		r, err := http.NewRequestWithContext(t.Context(), method, p.URL+path, strings.NewReader(body))
		ocxtest.Must(t, err)
		r.Header.Set("Content-Type", "application/json")
		r.SetBasicAuth(poller.Login, poller.Password)
		conn, err := net.Dial("tcp", r.URL.Host)
		ocxtest.Must(t, err)
		t.Cleanup(func() { conn.Close() })
		ocxtest.Must(t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
		_ = r.Write(conn) // If it fails, so does the read.
		return func() (string, error) {
			response, err := http.ReadResponse(bufio.NewReader(conn), r)
			if err != nil {
				return "", err
			}
			defer response.Body.Close()
			text, err := io.ReadAll(response.Body)
			return string(text), err
		}
	}
	poll := func(seen string) func() (string, error) {
		return ask(http.MethodPost, protocol.ToolPath+"/"+client.NodeRoute("work"), `{"clone":"a","seen":"`+seen+`"}`)
	}
	var first struct{ Result protocol.Work }
	text, err := poll("")()
	ocxtest.Must(t, err)
	ocxtest.Must(t, json.Unmarshal([]byte(text), &first))

	var waiting []func() (string, error)
	for range polls {
		waiting = append(waiting, poll(first.Result.Digest))
	}
	run := p.Send(p.Shell("true"), "--node", poller.Login)
	for i, answer := range waiting {
		if text, err := answer(); !strings.Contains(text, run) {
			t.Fatalf("poll %d is not told of the run: %.300s (%v)", i, text, err)
		}
	}

	open := 1 + polls
	for ; open <= limit; open++ {
		if _, err := ask(http.MethodGet, oauth.ResourceMetadataPath, "")(); err != nil {
			break
		}
	}
	if ofTheDaemon := 20; open > limit || open < limit-ofTheDaemon {
		t.Errorf("the server took %d connections, want about %d", open, limit)
	}
}
