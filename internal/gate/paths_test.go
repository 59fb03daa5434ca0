package gate

import (
	"net/http"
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
