package meter

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/price"
)

func TestBill(t *testing.T) {
	const start = `data: {"type":"message_start","message":{"model":"m","usage":{"input_tokens":10,"cache_creation_input_tokens":7,` +
		`"cache_creation":{"ephemeral_1h_input_tokens":4}}}}` + "\n\n"
	const delta = `data: {"type":"message_delta","usage":{"output_tokens":5,"server_tool_use":{"web_search_requests":2},"iterations":[` +
		`{"type":"message","input_tokens":10,"output_tokens":2},{"input_tokens":800,"output_tokens":90,"type":"advisor_message","model":"wise"},` +
		`{"type":"message","input_tokens":30,"output_tokens":3}]}}` + "\n\n"
	const search = `"item":{"type":"web_search_call","action":{"type":"search"}}`
	for name, c := range map[string]struct {
		body string
		want []price.Counts
	}{
		"a compaction is not in the call's own counts": {
			`{"model":"m","usage":{"input_tokens":23,"output_tokens":1,"iterations":[{"type":"compaction","input_tokens":180,"output_tokens":35,` +
				`"cache_creation":{"ephemeral_1h_input_tokens":6}},{"type":"message","input_tokens":23,"output_tokens":1}]}}`,
			[]price.Counts{{Model: "m"}, {Model: "m", Input: 180, Output: 35, CacheWriteHour: 6}, {Model: "m", Input: 23, Output: 1}},
		},
		"a stream gives its iterations twice": {
			start + delta + delta,
			[]price.Counts{
				{Model: "m", CacheWrite: 7, CacheWriteHour: 4, WebSearches: 2},
				{Model: "m", Input: 10, Output: 2}, {Model: "wise", Input: 800, Output: 90}, {Model: "m", Input: 30, Output: 3},
			},
		},
		"what a model says is no count": {
			`{"model":"m","content":[{"input":{"usage":{"iterations":[{"input_tokens":9}]}}}],"usage":{"iterations":["type",[{"input_tokens":9}],7],"speed":"fast"}}`,
			[]price.Counts{{Model: "m", Premium: true}},
		},
		"OpenAI's tools and cache": {
			`{"model":"m","output":[{"type":"web_search_call"},{"type":"file_search_call"},{"type":"message","content":[{"type":"web_search_call"}]}],` +
				`"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}}`,
			[]price.Counts{{Model: "m", Input: 10, CacheRead: 60, CacheWrite: 30, WebSearches: 1, FileSearches: 1}},
		},
		"a stream names each of its searches three times": {
			`data: {"type":"response.output_item.added",` + search + "}\n\n" + `data: {` + search + `,"type":"response.output_item.done"}` + "\n\n" +
				`data: {"type":"response.completed","response":{"model":"m","output":[{"type":"web_search_call"}]}}` + "\n\n",
			[]price.Counts{{Model: "m", WebSearches: 1}},
		},
	} {
		m := New()
		_, _ = m.Write([]byte(c.body))
		if diff := cmp.Diff(c.want, m.Bill()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
