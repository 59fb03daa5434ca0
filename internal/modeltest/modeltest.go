// Package modeltest stands in for a model, so that tests can drive real agent programs.
//
// A [Server] speaks Anthropic's Messages API, OpenAI's Responses and chat APIs, and Ollama's chat API.
// A test gives it scripts, each under a cue.
//
// A request whose prompt holds a cue gets that script's next step, and any other gets
// [Fallback]. The place in a script is read from the request, as the number of tool results since the
// cue, so retries, side requests and several agents at once do not disturb it.
package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// What every answer reports that it used.
const (
	InputTokens  = 1000
	OutputTokens = 50
)

// Fallback is the answer to a prompt with no cue, and to one whose script has run out.
const Fallback = "Noted."

// A Step is one answer. It has one of Say, Shell, Tool and Status. The chat APIs are for OCX's own
// agent, which has no shell. There a step with none of them is an empty reply.
type Step struct {
	Say        string         // ends the turn with these words
	Shell      string         // calls the agent's shell with this command
	Tool       string         // calls this tool of the MCP server named ocx
	Input      map[string]any // of Tool
	Builtin    bool           // of Tool, for Claude Code: it is one of the agent's own, such as WebFetch
	Status     int            // fails with this HTTP status, and Say as its words
	Header     http.Header    // of a failure
	Background bool           // of Shell, for Claude Code: the command goes on after the call
	Cut        bool           // in the chat APIs, the stream stops before its end

	After <-chan struct{} // if set, the answer waits until it is closed
}

// Server is a scripted model on loopback.
type Server struct {
	URL string // with no /v1

	mu       sync.Mutex
	scripts  map[string][]Step  // guarded by mu
	requests []Request          // guarded by mu
	trouble  func(Request) Step // guarded by mu
}

// Start starts a server that lasts as long as the test.
func Start(t testing.TB) *Server {
	s := &Server{scripts: map[string][]Step{}}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.serve(t, readMessages, writeMessage, refuse))
	mux.Handle("POST /v1/responses", s.serve(t, readResponses, writeResponse, refuse))
	mux.Handle("POST /v1/chat/completions", s.serve(t, readChat, writeCompletion, refuse))
	mux.Handle("POST /api/chat", s.serve(t, readChat, writeOllama, refuseAsOllama))
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"data": []object{}, "models": []object{}})
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// On sets the script for prompts that hold cue, in place of any earlier one.
func (s *Server) On(cue string, script ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[cue] = script
}

// Trouble has each request shown to rule first. If that returns a step with a Status, the request fails so,
// whatever its script says. A nil rule ends the trouble.
func (s *Server) Trouble(rule func(Request) Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trouble = rule
}

// Requests returns the model calls so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

type object = map[string]any

// serve answers one API, given how to read its requests and write its answers and failures.
func (s *Server) serve(t testing.TB, read func(*Request) error, write func(stream, Request, Step), fail func(http.ResponseWriter, Step)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The caller has gone.
		}
		request := Request{Header: r.Header, Body: string(body), Time: time.Now()}
		if err := read(&request); err != nil {
			t.Errorf("a request to %s: %v", r.URL.Path, err)
			fail(w, Step{Status: http.StatusBadRequest})
			return
		}
		step := s.take(&request)
		if step.After != nil {
			select {
			case <-step.After:
			case <-r.Context().Done():
				return
			case <-t.Context().Done():
				return
			}
		}
		if step.Status != 0 {
			maps.Copy(w.Header(), step.Header)
			fail(w, step)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		write(stream{w}, request, step)
	}
}

// take records a request, and returns the step that answers it. Of several cues, the last one counts.
func (s *Server) take(r *Request) Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	step, latest, prompt := Step{Say: Fallback}, -1, r.Prompt()
	for cue := range s.scripts {
		if at := strings.LastIndex(prompt, cue); at > latest && !r.Aside {
			r.Cue, latest = cue, at
		}
	}
	if script, done := s.scripts[r.Cue], len(r.Results()); done < len(script) {
		step = script[done]
	}
	if s.trouble != nil {
		if failure := s.trouble(*r); failure.Status != 0 {
			step = failure
		}
	} else if r.Aside && len(s.requests) > 0 && s.requests[len(s.requests)-1].Status != http.StatusOK {
		step = Step{Status: s.requests[len(s.requests)-1].Status} // A provider that is failing fails these too.
	}
	r.Status, r.number = cmp.Or(step.Status, http.StatusOK), len(s.requests)
	s.requests = append(s.requests, *r)
	return step
}

// refuse fails in Anthropic's shape, which holds OpenAI's.
func refuse(w http.ResponseWriter, step Step) {
	status, words := step.Status, cmp.Or(step.Say, http.StatusText(step.Status))
	kinds := map[int]string{http.StatusUnauthorized: "authentication_error", http.StatusTooManyRequests: "rate_limit_error"}
	writeJSON(w, status, object{"type": "error", "error": object{"type": cmp.Or(kinds[status], "api_error"), "message": words}})
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintln(w, encode(body))
}

func encode(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err) // A script holds a value that JSON has not.
	}
	return string(text)
}

// A stream sends an answer piece by piece.
type stream struct{ w http.ResponseWriter }

func (s stream) send(kind string, event object) {
	event["type"] = kind
	s.write(fmt.Sprintf("event: %s\ndata: %s\n\n", kind, encode(event)))
}

func (s stream) write(text string) {
	fmt.Fprint(s.w, text)
	_ = http.NewResponseController(s.w).Flush() // The caller has gone.
}
