package gate

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"ocx/internal/fuzztest"
	"ocx/internal/protocol"
)

// startEcho returns a gate, and the address of a model call whose provider answers with the body that it got.
func startEcho(t *testing.T, config Config) (*Gate, string) {
	provider := mock(t, func(w http.ResponseWriter, r *http.Request) { say(w, "got "+string(must(io.ReadAll(r.Body)))+".") })
	config.Services = map[string]protocol.Service{"model": {URL: provider, Meter: "anthropic"}}
	g, gate := start(t, config)
	return g, "POST " + gate + ServicePath("model") + "/v1/messages"
}

// waysOut are requests that would have a provider reach a host that is not allowed, with words of each one's refusal.
func waysOut() map[string]string {
	const allow = "--allow out.test"
	return map[string]string{
		`{"mcp_servers":[{"url":"https://docs.test"},{"type":"url","url":"https://out.test/x"}]}`: allow,
		`{"mcp_servers":[{"url":"https://out.test"}],"mcp_servers":[]}`:                           allow,
		`{"MCP_\u0053ervers":[{"URL":"https://out.test"}]}`:                                       allow,
		`{"mcp_servers":[{"url":"https://out.test%5c@docs.test"}]}`:                               "plain http",
		`{"tools":[{"type":"mcp","server_url":"https://out.test"}]}`:                              allow,
		`{"input":[{"tools":[{"type":"mcp","server_url":"https://out.test"}]}]}`:                  allow,
		`{"tools":[{"type":"mcp","connector_id":"connector_gmail"}]}`:                             "connectors",
		`{"messages":[{"content":[{"source":{"type":"url","url":"https://out.test/?secret"}}]}]}`: allow,
		`{"messages":[{"content":[{"image_url":{"url":"https://out.test"}}]}]}`:                   allow,
		`{"input":[{"content":[{"file_url":"https://out.test"}]}]}`:                               allow,
		`{"tools":[{"container":{"network_policy":{"allowed_domains":["out.test"]}}}]}`:           allow,
		`{"tools":[{"type":"web_fetch_20250910","allowed_domains":["out.test"]}]}`:                "web search and fetch",
		`{"tools":[{"type":"web_search","type":"function"}]}`:                                     "twice",
		`{"web_search_options":{}}`:                                                               "web search and fetch",
		`{"model":"gpt-4o-search-preview"}`:                                                       "web search and fetch",
	}
}

func TestAProviderReachesOnlyAllowedHosts(t *testing.T) {
	g, call := startEcho(t, Config{Allow: []string{"docs.test"}})
	for body, words := range waysOut() {
		ask(t, call, body).expect(t, http.StatusForbidden, words)
	}
	if denied := g.Denied(); !slices.Equal(denied, []string{"out.test"}) {
		t.Errorf("the denied hosts are %q", denied)
	}
	for _, open := range []Config{{HostNetwork: true}, {Allow: []string{"*"}}} {
		_, call := startEcho(t, open)
		for body := range waysOut() {
			ask(t, call, body).expect(t, http.StatusOK, "got "+body+".")
		}
	}
}

func TestARequestThatCannotBeCheckedOrCounted(t *testing.T) {
	_, call := startEcho(t, Config{})
	ask(t, call, "\ufeff{}").expect(t, http.StatusForbidden, "plain JSON")
	ask(t, call, `{}{"mcp_servers":[]}`).expect(t, http.StatusForbidden, "plain JSON")
	ask(t, call, strings.Repeat("[", 99)+strings.Repeat("]", 99)).expect(t, http.StatusForbidden, "too deeply")
	ask(t, call, `{"background":true}`).expect(t, http.StatusForbidden, "billed later")
}

func TestAnOrdinaryRequestPassesUnchanged(t *testing.T) {
	_, call := startEcho(t, Config{Allow: []string{"docs.test"}})
	body := `{ "model": "m", "background": false, "n": 1e999, "mcp_servers": [{"url": "https://docs.test/mcp"}],
		"tools": [ {"name": "web_search", "input_schema": {"tools": [{"type": "web_search"}], "base_url": "x"}} ],
		"messages": [{"content": [
			{"type": "tool_use", "input": {"source": {"url": "https://out.test"}, "image_url": "https://out.test"}},
			{"type": "web_search_result", "url": "https://out.test"}, {"image_url": "data:image/png;base64,AA"},
			{"text": "<\"mcp_servers\"> https://out.test"}]}]}`
	ask(t, call, body).expect(t, http.StatusOK, "got "+body+".")
}

func TestAProvidersWebToolsAreNarrowed(t *testing.T) {
	_, closed := startEcho(t, Config{})
	_, narrow := startEcho(t, Config{Allow: []string{"docs.test", "*.wiki.test", "10.0.0.1", "db.test:5432", "localhost:80"}})
	for offered, want := range map[string]string{
		`{"type":"web_search_20250305"}`:                                             `,{"allowed_domains":["docs.test","wiki.test"],"type":"web_search_20250305"}`,
		`{"type":"web_fetch_20250910","blocked_domains":["docs.test"]}`:              `,{"allowed_domains":["wiki.test"],"type":"web_fetch_20250910"}`,
		`{"type":"web_fetch_20250910","allowed_domains":["a.wiki.test/b","b.test"]}`: `,{"allowed_domains":["a.wiki.test/b"],"type":"web_fetch_20250910"}`,
		`{"type":"web_search","external_web_access":true}`:                           `,{"external_web_access":false,"filters":{"allowed_domains":["docs.test","wiki.test"]},"type":"web_search"}`,
		`{"type":"web_search_preview"}`:                                              ``,
	} {
		body := `{"z": 1, "tools": [{"name": "own"}, ` + offered + `], "a": 2}`
		ask(t, narrow, body).expect(t, http.StatusOK, `got {"z": 1, "tools": [{"name": "own"}`+want+`], "a": 2}.`)
		ask(t, closed, body).expect(t, http.StatusOK, `got {"z": 1, "tools": [{"name": "own"}], "a": 2}.`)
	}
}

// What the check lets through is JSON that a second check has nothing to say against.
func FuzzCheckedBody(f *testing.F) {
	f.Add([]byte(`{"tools":[{"type":"web_search"},{"tools":[1,{"type":"web_fetch_20250910"}]}],"input":[{"tools":[{},{"type":"x_search"}]}]}`))
	f.Add([]byte(`{"mcp_servers":[{"url":"https://docs.test"}],"input":{"a":[]}}`))
	g := New(Config{Allow: []string{"docs.test"}})
	f.Cleanup(g.Close)
	f.Fuzz(fuzztest.Varied(func(t *testing.T, body []byte) {
		once, err := g.checkedBody(protocol.Service{}, true, body)
		if err != nil || len(body) == 0 {
			return
		}
		twice, err := g.checkedBody(protocol.Service{}, true, once)
		if err != nil || !json.Valid(once) || string(twice) != string(once) {
			t.Errorf("%s became %s, and then %s: %v", body, once, twice, err)
		}
	}))
}
