package fossil

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"ocx/internal/throttle"
)

func TestACrowdIsTurnedAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full := &Repo{visitors: make(throttle.Places)}
		w := httptest.NewRecorder()
		full.Handler(WebOptions{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/timeline", nil))
		if w.Code != http.StatusServiceUnavailable || w.Header().Get("Retry-After") == "" {
			t.Errorf("with no place free: status %d, %v", w.Code, w.Header())
		}
	})
}
