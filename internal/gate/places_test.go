package gate

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"ocx/internal/protocol"
)

// A slowReader is a caller that waits before it takes each write.
type slowReader struct {
	*httptest.ResponseRecorder
	wait func()
}

func (s slowReader) Write(p []byte) (int, error) {
	s.wait()
	return s.ResponseRecorder.Write(p)
}

func TestFewAreUnderWayAtOnce(t *testing.T) {
	for path, want := range map[string]int64{"/xfer": maxSyncs, ServicePath("model"): maxModelCalls} {
		synctest.Test(t, func(t *testing.T) {
			address, _ := away(t)
			g := New(Config{Server: runOn(address), Services: map[string]protocol.Service{"model": {URL: address}}})
			defer g.Close()
			g.syncWait = -1
			var answered atomic.Int64
			read := make(chan struct{})
			var callers sync.WaitGroup
			for range want + 3 {
				callers.Go(func() {
					r := httptest.NewRequest(http.MethodPost, path, nil)
					r.Header.Set("Content-Type", syncType)
					g.ServeHTTP(slowReader{httptest.NewRecorder(), func() { answered.Add(1); <-read }}, r)
				})
			}
			if synctest.Wait(); answered.Load() != want {
				t.Errorf("%s: it holds %d answers that nobody reads, want %d", path, answered.Load(), want)
			}
			close(read)
			if callers.Wait(); answered.Load() != want+3 {
				t.Errorf("%s: it answered %d of %d", path, answered.Load(), want+3)
			}
		})
	}
}
