package meter

import (
	"slices"
	"strings"
	"testing"

	"ocx/internal/protocol"
)

func events(data ...string) string {
	return ": comment {\nevent: x\ndata: " + strings.Join(data, "\n\nevent: x\ndata: ") + "\n\n"
}

const (
	start = `{"type":"message_start","message":{"model":"m","content":[],"usage":{"input_tokens":10,"cache_read_input_tokens":300,"cache_creation_input_tokens":40,"output_tokens":1}}}`
	delta = `{"type":"message_delta","usage":{"input_tokens":null,"cache_read_input_tokens":0,"output_tokens":2}}`
	chunk = `{"object":"chat.completion.chunk","model":"m","choices":[{"delta":{"content":"hi"}}],"usage":null}`
	chat  = `"usage":{"prompt_tokens":310,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":300}}`
	reply = `{"model":"m","error":null,"usage":{"input_tokens":310,"input_tokens_details":{"cached_tokens":300},"output_tokens":2}}`
)

func TestResponses(t *testing.T) {
	type outcome struct {
		usage             protocol.Usage
		ended, unfinished bool
		said              string
	}
	plain := outcome{usage: protocol.Usage{Model: "m", Calls: 1, Input: 10, Output: 2}, ended: true}
	cached := plain
	cached.usage.CacheRead = 300
	written := cached
	written.usage.CacheWrite = 40
	begun := protocol.Usage{Model: "m", Calls: 1, Unmetered: 1, Input: 10, Output: 1, CacheRead: 300, CacheWrite: 40}
	none := protocol.Usage{Calls: 1, Unmetered: 1}
	named := protocol.Usage{Model: "m", Calls: 1, Unmetered: 1}
	anthropic := events(start, `{"type":"ping"}`, delta, `{"type":"message_stop"}`)

	for name, c := range map[string]struct {
		body string
		want outcome
	}{
		"anthropic":        {"\ufeff{\n \"model\": \"m\",\n\n \"usage\": {\n  \"input_tokens\": 10,\n  \"output_tokens\": 2\n }\n}", plain},
		"anthropic stream": {anthropic, written},
		"with CRLF":        {strings.ReplaceAll(anthropic, "\n", "\r\n"), written},
		"data over lines":  {strings.ReplaceAll(anthropic, `"usage":`, "\ndata: \"usage\":\ndata:"), written},
		"a broken event":   {events(`{"a":{"b":"c`, `{"a":[`) + anthropic, written},
		"cut short":        {events(start), outcome{usage: begun, unfinished: true}},
		"error event":      {events(start, `{"type":"error","error":{"message":"Over\u006coaded"}}`), outcome{usage: begun, unfinished: true, said: "Overloaded"}},
		"chat":             {`{"model":"m",` + chat + `}`, cached},
		"chat stream":      {events(chunk, `{"choices":[],`+chat+`}`, "[DONE]"), cached},
		"chat, no count":   {events(chunk, "[DONE]"), outcome{usage: named, ended: true}},
		"responses":        {reply, cached},
		"responses stream": {events(`{"type":"response.created","response":{"usage":null}}`, `{"type":"response.completed","response":`+reply+`}`), cached},
		"responses failed": {events(`{"type":"response.failed","response":{"error":{"message":"no"}}}`), outcome{usage: none, said: "no"}},
		"responses error":  {events(`{"message":"no","type":"error"}`), outcome{usage: none, said: "no"}},
		"ollama":           {`{"model":"m","done":false}` + "\n" + `{"model":"m","done":true,"prompt_eval_count":10,"eval_count":2}`, plain},
		"ollama error":     {`{"model":"m","done":false}` + "\n" + `{"error":"no"}`, outcome{usage: named, unfinished: true, said: "no"}},
		"not JSON":         {`<p>{"usage":{"input_tokens":5}}`, outcome{usage: none}},
		"absurd counts":    {`{"usage":{"input_tokens":-5,"output_tokens":9223372036854775807}}`, outcome{usage: none}},
		"counts that a model made up": {
			`{"model":"m","content":[{"text":"\\\"}]}\n{","input":{"usage":{"input_tokens":99}},"usage":{"input_tokens":99}}],` +
				`"message":{"a":{"b":{"c":{"eval_count":99}}}},"usage":{"input_tokens":10,"output_tokens":2}}`, plain,
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, size := range []int{1, 7, len(c.body)} {
				m := New()
				for part := range slices.Chunk([]byte(c.body), size) {
					_, _ = m.Write(part)
				}
				said, failed := m.Failure()
				if got := (outcome{m.Usage(), m.Ended(), m.Unfinished(), said}); got != c.want || failed != (said != "") {
					t.Errorf("%d bytes at a time: got %+v, want %+v", size, got, c.want)
				}
			}
		})
	}
}

func TestHugeValues(t *testing.T) {
	m := New()
	huge := strings.Repeat("x", 1<<20)
	_, _ = m.Write([]byte(huge + "\n" + `{"model":"` + huge + `","a":` + strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20) + `,"eval_count":2}`))
	if got := m.Usage(); got != (protocol.Usage{Calls: 1, Output: 2}) || cap(m.scanner.token) > 2*maxToken {
		t.Errorf("got %.80v, with room for %d bytes", got, cap(m.scanner.token))
	}
}

func TestIsModelCall(t *testing.T) {
	for request, want := range map[string]bool{
		"POST /v1/messages": true, "POST /api/chat": true, "POST /v9/new": true, "POST /count_tokens/x": true,
		"GET /v1/models": false, "GET /v1/responses/1": false, "POST /v1/messages/count_tokens": false, "POST /api/show/": false,
	} {
		if method, path, _ := strings.Cut(request, " "); IsModelCall(method, path) != want {
			t.Errorf("%s: want %t", request, want)
		}
	}
}

func TestAskForUsage(t *testing.T) {
	const path = "/v1/chat/completions"
	for _, c := range []struct{ path, body, want string }{
		{path, `{"stream": true,"seed":12345678901234567890,"a":"<"}`, `{"a":"<","seed":12345678901234567890,"stream":true,"stream_options":{"include_usage":true}}`},
		{path, `{"stream":true,"stream_options":{"include_usage":false,"x":1}}`, `{"stream":true,"stream_options":{"include_usage":true,"x":1}}`},
		{path, `{"stream":true,"stream_options":null}`, `{"stream":true,"stream_options":{"include_usage":true}}`},
		{path, `{"stream": true, "stream_options": {"include_usage": true}}`, ""},
		{path, `{"stream": false}`, ""},
		{path, `null`, ""},
		{path, `{"stream":true`, ""},
		{"/v1/responses", `{"stream": true}`, ""},
	} {
		want := c.want + "\n"
		if c.want == "" {
			want = c.body
		}
		if got := string(AskForUsage(c.path, []byte(c.body))); got != want {
			t.Errorf("%s became %s, want %s", c.body, got, want)
		}
	}
}
