package workspace

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"ocx/internal/client"
	"ocx/internal/tool"
)

func TestMissingWaitsOutAFullServer(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			fmt.Fprintf(w, `{"ok":false,"kind":%q,"stopped":"database or disk is full"}`, tool.Internal)
		} else {
			fmt.Fprint(w, `{"ok":true,"result":{"hashes":["b"]}}`)
		}
	}))
	defer server.Close()
	node, err := client.New(client.Credentials{Server: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	site := Site{Client: node, Log: slog.New(slog.DiscardHandler)}
	if got, err := site.missing(t.Context(), []string{"a", "b"}); err != nil || !slices.Equal(got, []string{"b"}) {
		t.Errorf("the server lacks %q: %v", got, err)
	}
}
