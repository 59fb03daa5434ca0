package meter

import (
	"encoding/json"
	"slices"
	"testing"

	"ocx/internal/fuzztest"
	"ocx/internal/protocol"
)

func metered(body string, step int) (protocol.Usage, bool) {
	m := New()
	for part := range slices.Chunk([]byte(body), step) {
		_, _ = m.Write(part)
	}
	return m.Usage(), m.Ended()
}

// FuzzMeter checks that the count does not depend on how reads divide a body, and that nothing which a
// model says can change it.
func FuzzMeter(f *testing.F) {
	f.Add(events(start, delta, `{"type":"message_stop"}`), uint8(0))
	f.Add(events(chunk, "{"+chat+"}", "[DONE]"), uint8(6))
	f.Add(reply, uint8(2))
	f.Add(`"},"usage":{"output_tokens":99}}`+"\n\ndata: \\", uint8(1))
	f.Fuzz(fuzztest.Varied(func(t *testing.T, body string, step uint8) {
		whole, wholeEnded := metered(body, len(body)+1)
		if split, ended := metered(body, int(step)+1); split != whole || ended != wholeEnded || min(whole.Input, whole.Output, whole.CacheRead, whole.CacheWrite) < 0 {
			t.Errorf("in pieces %+v, and whole %+v", split, whole)
		}
		said, _ := json.Marshal(body)
		got, _ := metered(`{"content":[{"text":`+string(said)+`,"input":{`+string(said)+`:9}}],"usage":{"input_tokens":3,"output_tokens":2}}`, int(step)+1)
		if want := (protocol.Usage{Calls: 1, Input: 3, Output: 2}); got != want {
			t.Errorf("as a model's words, it makes the count %+v", got)
		}
	}))
}

// FuzzAskForUsage checks that no streamed completion can opt out of its count.
func FuzzAskForUsage(f *testing.F) {
	f.Add([]byte(`{"stream": true, "stream_options": {"include_usage": false}, "model": "<m>"}`))
	f.Add([]byte(`{"stream":false,"stream":true,"stream_options":7}`))
	f.Fuzz(fuzztest.Varied(func(t *testing.T, body []byte) {
		var given, sent map[string]any
		if json.Unmarshal(body, &given) != nil || given["stream"] != true {
			return
		}
		err := json.Unmarshal(AskForUsage("/v1/chat/completions", body), &sent)
		if options, _ := sent["stream_options"].(map[string]any); err != nil || options["include_usage"] != true || len(sent) < len(given) {
			t.Errorf("it is sent as %v: %v", sent, err)
		}
	}))
}
