package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"syscall"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/tool"
)

const (
	toolPath = protocol.ToolPath + "/"

	// maxCall has room for the longest post with every byte escaped.
	maxCall = 8 * protocol.MaxPost
)

// isTool accepts one plain segment, which leaves out the nodes' routes.
func isTool(path string) bool {
	name, ok := strings.CutPrefix(path, toolPath)
	return ok && protocol.IsName(name)
}

// Posts returns how many posts the run has made with the post tool.
func (g *Gate) Posts() int { return int(g.posts.Load()) }

// callTool passes on a call's method, query, type and body, and nothing else of it.
// The caller bounds the wait for the answer: a tool may follow a run for hours.
func (g *Gate) callTool(w http.ResponseWriter, r *http.Request, name string) {
	if r.Method != http.MethodGet && r.Method != http.MethodPost {
		stop(w, name, tool.Errorf(tool.Invalid, "a tool takes GET or POST"))
		return
	}
	target := toolPath + name
	if r.URL.RawQuery != "" {
		target += "?" + r.URL.RawQuery
	}
	response, err := g.toServer(w, r, target)
	if err != nil {
		stop(w, name, err)
		return
	}
	defer response.Body.Close()
	var body io.Reader = response.Body
	if name == "post" {
		body = g.countPost(body)
	}
	relayAnswer(w, response, body)
}

// countPost counts before the caller hears, for its turn may end the moment it does. Closing a
// question is housekeeping, and must not take the place of the turn's answer.
func (g *Gate) countPost(body io.Reader) io.Reader {
	var read bytes.Buffer
	var result struct{ Closed bool }
	answer := tool.Answer{Result: &result}
	err := json.NewDecoder(io.TeeReader(io.LimitReader(body, maxCall), &read)).Decode(&answer)
	if err == nil && answer.OK && !answer.DryRun && !result.Closed {
		g.posts.Add(1)
	}
	return io.MultiReader(&read, body)
}

func stop(w http.ResponseWriter, name string, err error) {
	answer := tool.Stopped(name, err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.Status())
	_ = answer.WriteJSON(w) // the caller has gone
}

// toServer sends a tool's call to target on the server, signed as the run.
func (g *Gate) toServer(w http.ResponseWriter, r *http.Request, target string) (response *http.Response, err error) {
	err = g.withBody(w, r, maxCall, func(body []byte) error {
		// Only a refused connection proves that the request did not arrive.
		neverArrived := func(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }
		return keepTrying(r.Context(), g.serverWait, neverArrived, func() (err error) {
			//nolint:bodyclose // the caller closes it
			response, err = g.config.Server.Do(r.Context(), r.Method, target, r.Header.Get("Content-Type"), bytes.NewReader(body))
			return err
		})
	})
	return response, err
}

// keepTrying calls try, and again for up to patience while it fails in a way that is worth another try.
func keepTrying(ctx context.Context, patience time.Duration, worthRetry func(error) bool, try func() error) error {
	giveUp := time.Now().Add(patience)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := try()
		if err == nil || !worthRetry(err) || time.Now().After(giveUp) || retry.Sleep(ctx, pause) != nil {
			return err
		}
	}
}

// relayAnswer passes on the server's response, without its cookies.
func relayAnswer(w http.ResponseWriter, response *http.Response, body io.Reader) {
	for _, name := range []string{"Content-Type", "Content-Length", "Retry-After"} {
		if value := response.Header.Get(name); value != "" {
			w.Header().Set(name, value)
		}
	}
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(flusher{w, bodyWait}, body); err != nil {
		panic(http.ErrAbortHandler) // so that part of an answer does not pass for the whole
	}
}
