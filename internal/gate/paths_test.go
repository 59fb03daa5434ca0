package gate

import (
	"net/http"
	"strings"
	"testing"

	"ocx/internal/protocol"
)

func TestAServiceWithPaths(t *testing.T) {
	provider := mock(t, func(w http.ResponseWriter, r *http.Request) { say(w, "reached "+r.RequestURI) })
	_, gate := start(t, Config{Services: map[string]protocol.Service{"model": {URL: provider + "/base", Paths: []string{"/api/chat"}}}})
	model := gate + ServicePath("model")
	ask(t, "POST "+model+"/api/chat?a=b", "{}").expect(t, http.StatusOK, "reached /base/api/chat?a=b")
	for _, path := range []string{"", "/api/pull", "/api/chat/more", "/api/chatter", "/api/pull?/api/chat"} {
		ask(t, "POST "+model+path, "{}").expect(t, http.StatusForbidden, "may call only /api/chat")
	}
}

func TestAMeteredServiceReachesOnlyInference(t *testing.T) {
	provider := mock(t, func(w http.ResponseWriter, _ *http.Request) { say(w, "reached") })
	_, gate := start(t, Config{Services: map[string]protocol.Service{
		"host":  {URL: provider, Meter: "anthropic"},
		"v1":    {URL: provider + "/proxy/v1/", Meter: "openai"},
		"whole": {URL: provider + "/v1/messages", Meter: "anthropic"},
		"more":  {URL: provider, Meter: "anthropic", Paths: []string{"/v1/messages", "/v1/files/*"}},
	}})
	for request, reaches := range map[string]bool{
		"POST host/v1/messages?beta=true": true, "POST host/v1/messages/count_tokens": true, "POST host/v1/responses/compact": true,
		"POST host/api/chat": true, "GET host/v1/models": true, "GET host/v1/models/m-1.5": true,
		"POST v1/chat/completions": true, "POST whole": true, "POST whole/count_tokens": true,
		"POST more/v1/files": true, "DELETE more/v1/files/f": true,

		"POST host/v1/files": false, "GET host/v1/files": false, "POST host/v1/messages/batches": false, "POST host/v1/sessions": false,
		"POST host/v1/threads/t/messages": false, "POST host/v1/files?/v1/messages": false, "POST host/v1/files;/v1/messages": false,
		"GET host/v1/chat/completions": false, "GET host/v1/responses/r": false, "DELETE host/v1/models/m": false,
		"GET host/v1/models/m/permissions": false, "POST host/api/pull": false, "POST host": false,
		"POST v1/threads/t/messages": false, "POST whole/batches": false,
		"POST more/v1/filesystem": false, "POST more/v1/responses": false, "POST more/v1/files/%2e%2e/sessions": false,
	} {
		method, target, _ := strings.Cut(request, " ")
		want := http.StatusForbidden
		if reaches {
			want = http.StatusOK
		}
		if got := ask(t, method+" "+gate+ServicePath(target), ""); got.status != want {
			t.Errorf("%s: got %+v, want status %d", request, got, want)
		}
	}
}
