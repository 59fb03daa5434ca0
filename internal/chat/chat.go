// Package chat asks a model for its next message, over Ollama's chat API or OpenAI's, which
// llama.cpp and vLLM serve too.
//
// A reply is always streamed, so that a slow model can be told from a dead one, and is returned only
// once the server has marked its end. Every failure is an [*Error], whose kind says who can mend it.
// The package keeps no state and tries nothing twice.
package chat

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// The roles of messages.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	Result    = "tool"
)

// A Message is one part of a conversation.
type Message struct {
	Role     string `json:"role"`
	Text     string `json:"text,omitempty"`
	Thinking string `json:"thinking,omitempty"`
	Calls    []Call `json:"calls,omitempty"`
	Answers  Call   `json:"answers,omitzero"` // of a Result: the call, without its arguments
}

// A Call asks for a tool.
type Call struct {
	ID        string `json:"id,omitempty"`
	Name      string `json:"name"`
	Arguments string `json:"arguments,omitempty"` // as the model wrote them, so perhaps not JSON
}

// object returns the arguments to send back. Servers refuse a conversation in which they are no object.
func (c Call) object() json.RawMessage {
	if raw := []byte(strings.TrimSpace(c.Arguments)); json.Valid(raw) && raw[0] == '{' {
		return raw
	}
	return json.RawMessage("{}")
}

// A Tool is what a model may call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Parameters  any    `json:"parameters"` // a JSON schema
}

// A Reply is a model's message, and what it cost.
type Reply struct {
	Message
	Full   bool // it stopped because there was no room for more
	Input  int  // tokens
	Output int
}

// The APIs.
const (
	Ollama = "ollama"
	OpenAI = "openai"
)

const (
	// patience allows for loading a model and reading a long prompt with no GPU.
	patience = 15 * time.Minute

	maxStream  = 64 << 20
	maxRefusal = 64 << 10
)

var errSilent = errors.New("silent")

// A Model is one model on one server.
type Model struct {
	name, url string
	context   int
	api       api
	patience  time.Duration
}

// An api is what differs between the two.
type api struct {
	path    string
	request func(m *Model, messages []Message, tools []object) object
	read    func(d *draft, chunk []byte) error
}

type object = map[string]any

// New returns the named model of the server at address. If apiName is empty, an address that ends in
// /v1 means OpenAI's API, and any other Ollama's. Ollama is told to hold that many tokens of context;
// other servers settle that when they start.
func New(address, apiName, name string, tokens int) (*Model, error) {
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, fmt.Errorf("%q is no server's address; write one such as http://127.0.0.1:11434", address)
	}
	base, versioned := strings.CutSuffix(strings.TrimRight(address, "/"), "/v1")
	m := &Model{name: name, context: tokens, patience: patience}
	switch {
	case apiName == "" && versioned:
		m.api = api{openAIPath, openAIRequest, readOpenAIUnlessOllama}
	case apiName == OpenAI:
		m.api = api{openAIPath, openAIRequest, readOpenAI}
	case apiName == Ollama, apiName == "":
		m.api = api{ollamaPath, ollamaRequest, readOllama}
	default:
		return nil, fmt.Errorf("the API is %s or %s, not %q", Ollama, OpenAI, apiName)
	}
	m.url = base + m.api.path
	return m, nil
}

// Ask returns the model's next message.
func (m *Model) Ask(ctx context.Context, messages []Message, tools []Tool) (Reply, error) {
	waiting, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(m.patience, func() { cancel(errSilent) })
	defer silence.Stop()

	reply, err := m.ask(waiting, messages, tools, func() { silence.Reset(m.patience) })
	switch {
	case err != nil && ctx.Err() != nil:
		return Reply{}, context.Cause(ctx)
	case err != nil && errors.Is(context.Cause(waiting), errSilent):
		return Reply{}, failure(Refused, "the model's server said nothing for %v", m.patience)
	}
	return reply, err
}

func (m *Model) ask(ctx context.Context, messages []Message, tools []Tool, heard func()) (Reply, error) {
	var functions []object
	for _, t := range tools {
		functions = append(functions, object{"type": "function", "function": t})
	}
	body, err := json.Marshal(m.api.request(m, messages, functions))
	if err != nil {
		return Reply{}, failure(Refused, "cannot write the request: %v", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.url, bytes.NewReader(body))
	if err != nil {
		return Reply{}, failure(Refused, "cannot write the request: %v", err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Reply{}, failure(Passing, "cannot reach the model's server: %v; start it, or check its address", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		refusal, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal)) // The status says enough without it.
		return Reply{}, m.explain(response.StatusCode, complaint(refusal))
	}
	return m.read(response.Body, heard)
}

// A draft is a reply whose stream is still being read.
type draft struct {
	Reply
	text, thinking strings.Builder
	ended          bool
}

// read takes lines of JSON, which may be the data of server-sent events.
func (m *Model) read(stream io.Reader, heard func()) (Reply, error) {
	var d draft
	lines := bufio.NewScanner(io.LimitReader(stream, maxStream))
	lines.Buffer(nil, maxStream)
	for lines.Scan() {
		heard()
		chunk := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("data:")))
		if refusal, ok := bytes.CutPrefix(chunk, []byte("error:")); ok { // as older releases of llama.cpp write it
			return Reply{}, m.explain(http.StatusOK, complaint(refusal))
		}
		if !bytes.HasPrefix(chunk, []byte("{")) {
			continue // an event's name, a comment, or [DONE]
		}
		if said := complaint(chunk); said != "" {
			return Reply{}, m.explain(http.StatusOK, said)
		}
		if err := m.api.read(&d, chunk); Is(err, Refused) {
			return Reply{}, err
		} else if err != nil {
			return Reply{}, failure(Passing, "the model's reply broke off, or is not of this API: %v", err)
		}
	}
	if !d.ended {
		return Reply{}, failure(Passing, "the model's reply broke off before its end; see its server's log")
	}
	d.Role, d.Text, d.Thinking = Assistant, d.text.String(), d.thinking.String()
	return d.Reply, nil
}
