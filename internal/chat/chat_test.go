package chat

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func serve(t *testing.T, api string, handler http.HandlerFunc) *Model {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	m, err := New(server.URL+"/", api, "m", 8192)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func events(chunks ...string) string {
	return ": a comment\r\n\r\ndata: " + strings.Join(chunks, "\r\n\r\ndata: ") + "\r\n\r\n"
}

func TestRequests(t *testing.T) {
	const tools = `"tools": [{"type": "function", "function": {"name": "read", "description": "Reads.", "parameters": {"type": "object"}}}]`
	for api, want := range map[string]string{
		Ollama: `{"path": "/api/chat", "model": "m", "stream": true, "truncate": false, "shift": false, "options": {"num_ctx": 8192}, ` + tools + `, "messages": [
			{"role": "assistant", "content": "", "thinking": "Hm.", "tool_calls": [
				{"id": "1", "function": {"name": "read", "arguments": {"path": "a"}}}, {"id": "2", "function": {"name": "read", "arguments": {}}}]},
			{"role": "tool", "content": "text", "tool_name": "read", "tool_call_id": "1"}]}`,
		OpenAI: `{"path": "/v1/chat/completions", "model": "m", "stream": true, "stream_options": {"include_usage": true}, ` + tools + `, "messages": [
			{"role": "assistant", "content": "", "tool_calls": [
				{"id": "1", "type": "function", "function": {"name": "read", "arguments": "{\"path\":\"a\"}"}},
				{"id": "2", "type": "function", "function": {"name": "read", "arguments": "{}"}}]},
			{"role": "tool", "content": "text", "tool_call_id": "1"}]}`,
	} {
		m := serve(t, api, func(_ http.ResponseWriter, r *http.Request) {
			got, wanted := object{"path": r.URL.Path}, object{}
			if json.NewDecoder(r.Body).Decode(&got) != nil || json.Unmarshal([]byte(want), &wanted) != nil || !cmp.Equal(wanted, got) {
				t.Errorf("%s (-want +got):\n%s", api, cmp.Diff(wanted, got))
			}
		})
		_, err := m.Ask(t.Context(), []Message{
			{Role: Assistant, Thinking: "Hm.", Calls: []Call{{"1", "read", `{"path":"a"}`}, {"2", "read", `{"path":`}}},
			{Role: Result, Text: "text", Answers: Call{ID: "1", Name: "read"}},
		}, []Tool{{"read", "Reads.", object{"type": "object"}}})
		if !Is(err, Passing) {
			t.Errorf("%s: with no answer, %v", api, err)
		}
	}
}

func TestReplies(t *testing.T) {
	want := Reply{Message{Role: Assistant, Text: "I look.", Thinking: "Hm.", Calls: []Call{{"1", "read", `{"path":"a"}`}, {"2", "test", "{}"}}}, true, 9, 4}
	for api, body := range map[string]string{
		Ollama: `{"message":{"thinking":"Hm."}}
			{"message":{"content":"I "}}
			{"message":{"content":"look.","tool_calls":[{"id":"1","function":{"index":0,"name":"read","arguments":{"path":"a"}}}]}}
			{"message":{"tool_calls":[{"id":"2","function":{"index":1,"name":"test","arguments":{}}}]}}
			{"message":{},"done":true,"done_reason":"length","prompt_eval_count":9,"eval_count":4}`,
		OpenAI: events(
			`{"choices":[{"delta":{"content":null,"reasoning_content":"H"},"finish_reason":null}],"usage":null}`,
			`{"choices":[{"delta":{"reasoning":"m.","content":"I look."}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"1","function":{"name":"read","arguments":"{\"pa"}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":1,"id":"2","function":{"name":"test","arguments":"{}"}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"th\":\"a\"}"}}]},"finish_reason":"length"}]}`,
			`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":4}}`, "[DONE]"),
	} {
		got, err := serve(t, api, answering(200, body)).Ask(t.Context(), nil, nil)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", api, err, diff)
		}
	}
}

func TestFailures(t *testing.T) {
	const begun = `{"message":{"content":"I"}}` + "\n"
	for _, c := range []struct {
		api    string
		status int
		body   string
		kind   Kind
		want   string
	}{
		{Ollama, 404, `{"error":"model 'm' not found"}`, Refused, "ollama pull m"},
		{OpenAI, 404, `{"object":"error","message":"The model m does not exist."}`, Refused, "has no model m"},
		{Ollama, 404, `{"detail":"Not Found"}`, Refused, "has no /api/chat"},
		{Ollama, 200, events(`{"choices":[]}`), Refused, "choose the API openai"},
		{Ollama, 400, `{"error":"library/m does not support tools"}`, Refused, "m cannot call tools"},
		{OpenAI, 500, `{"error":{"message":"tools param requires --jinja flag"}}`, Refused, "started without tool calls"},
		{OpenAI, 400, `{"error":{"message":"\"auto\" tool choice requires --enable-auto-tool-choice"}}`, Refused, "started without tool calls"},
		{Ollama, 402, `{"error":"OCX: the tokens\nare spent"}`, Refused, "402: OCX: the tokens are spent"},
		{Ollama, 400, `{"error":"the input length exceeds the context length"}`, TooLong, "too long"},
		{OpenAI, 200, `error: {"code":400,"message":"the request exceeds the available context size"}`, TooLong, "too long"},
		{OpenAI, 400, `{"message":"This model's maximum context length is 8192 tokens."}`, TooLong, "8192"},
		{Ollama, 200, begun + `{"error":"error parsing tool call: raw='context size'"}`, BrokenCall, "could not read the call"},
		{Ollama, 502, `{"error":"OCX: connection refused"}`, Passing, "cannot reach"},
		{OpenAI, 503, "<html>", Passing, "Service Unavailable"},
		{Ollama, 200, begun + `{"error":"the runner has stopped"}`, Passing, "the runner has stopped"},
		{Ollama, 200, begun, Passing, "broke off"},
		{Ollama, 200, begun + `{"done":tr`, Passing, "broke off"},
		{OpenAI, 200, events(`{"choices":[{"delta":{"content":"I"}}]}`), Passing, "broke off"},
		{OpenAI, 200, events(`{"choices":[{"finish_reason":"abort"}]}`, "[DONE]"), Passing, "broke off"},
		{OpenAI, 200, events(`{"choices":[{"delta":{"tool_calls":[{"index":7}]}}]}`), Passing, "numbered 7"},
	} {
		_, err := serve(t, c.api, answering(c.status, c.body)).Ask(t.Context(), nil, nil)
		if !Is(err, c.kind) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%d %s: got %#v, want kind %d with %q", c.status, c.body, err, c.kind, c.want)
		}
	}
}

func TestAServerThatHangsUp(t *testing.T) {
	m := serve(t, Ollama, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if _, err := m.Ask(t.Context(), nil, nil); !Is(err, Passing) || !strings.Contains(err.Error(), "cannot reach") {
		t.Errorf("got %v", err)
	}
}

func TestAServerThatSaysNothing(t *testing.T) {
	m := serve(t, Ollama, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	m.patience = time.Millisecond
	if _, err := m.Ask(t.Context(), nil, nil); !Is(err, Refused) || !strings.Contains(err.Error(), "said nothing for 1ms") {
		t.Errorf("got %v", err)
	}
}

func TestTheAddressChoosesTheAPI(t *testing.T) {
	for _, c := range []struct{ address, api, want string }{
		{"http://box/a", "", "http://box/a/api/chat"},
		{"http://box/v1/", "", "http://box/v1/chat/completions"},
		{"http://box/v1", Ollama, "http://box/api/chat"},
		{"http://box", OpenAI, "http://box/v1/chat/completions"},
	} {
		if m, err := New(c.address, c.api, "m", 1); err != nil || m.url != c.want {
			t.Errorf("New(%q, %q) = %+v, %v; want %s", c.address, c.api, m, err, c.want)
		}
	}
}
