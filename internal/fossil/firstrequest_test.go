package fossil_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"ocx/internal/fossil"
	"ocx/internal/fossil/fossiltest"
)

func TestFirstRequestsToAnAddressMayMeet(t *testing.T) {
	t.Parallel()
	pages := fossiltest.New(t).Handler(fossil.WebOptions{})
	for i := range 15 {
		var requests sync.WaitGroup
		for range 4 {
			requests.Go(func() {
				page := httptest.NewRecorder()
				pages.ServeHTTP(page, httptest.NewRequest(http.MethodGet, fmt.Sprintf("http://name%d.test/login", i), nil))
				if page.Code != http.StatusOK || strings.Contains(page.Body.String(), "UNIQUE") {
					t.Errorf("%d: %.300s", page.Code, page.Body)
				}
			})
		}
		requests.Wait()
	}
}
