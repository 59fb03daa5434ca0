package gate

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"ocx/internal/fossil/xfer"
	"ocx/internal/tool"
)

func TestSyncOutlastsAServerThatGoesAway(t *testing.T) {
	troubles := []http.HandlerFunc{
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", xfer.TypeUncompressed)
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "half a reply")
		},
	}
	var calls atomic.Int64
	server := mock(t, func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		if n := int(calls.Add(1)); n <= len(troubles) {
			troubles[n-1](w, r)
			return
		}
		w.Header().Set("Content-Type", xfer.TypeUncompressed)
		_, _ = w.Write(body)
	})
	_, gate := start(t, Config{Server: runOn(server)})
	if got := ask(t, "POST "+gate+"/xfer", "the whole round", "Content-Type", syncType); got.body != "the whole round" {
		t.Errorf("after %d calls, Fossil is given %q", calls.Load(), got.body)
	}
}

func TestRefusedSyncIsNotSentAgain(t *testing.T) {
	var calls atomic.Int64
	server := mock(t, func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		stop(w, "sync", tool.Errorf(tool.Unauthenticated, "expired"))
	})
	_, gate := start(t, Config{Server: runOn(server)})
	ask(t, "POST "+gate+"/xfer", "a round", "Content-Type", syncType).expect(t, 200, "error expired")
	if calls.Load() != 1 {
		t.Errorf("sent %d times", calls.Load())
	}
}
