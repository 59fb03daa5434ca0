package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"ocx/internal/fossil/fossiltest"
)

func answerTo(s *Server, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

func TestARefusedPageTellsNothingOfAPassword(t *testing.T) {
	s := guessed(t)
	if err := s.record.Repo.SetConfig(t.Context(), map[string]string{"http_authentication_ok": "1"}); err != nil {
		t.Fatal(err)
	}
	for _, password := range []string{"wrong", fossiltest.Password("ann")} {
		r := request(Path+"/console", "application/x-www-form-urlencoded", nil)
		r.Header.Set("Sec-Fetch-Site", "cross-site") // Refused before the throttle is asked.
		r.SetBasicAuth("ann", password)
		if w := answerTo(s, r); w.Code != http.StatusForbidden || strings.Contains(w.Body.String(), ">ann<") {
			t.Errorf("the password %q gives %d:\n%s", password, w.Code, w.Body)
		}
	}
}

func TestNoOtherSiteCanFrameAPage(t *testing.T) {
	s := guessed(t)
	if got := answerTo(s, httptest.NewRequest(http.MethodGet, Path+"/create", nil)).Header().Get("X-Frame-Options"); got != "SAMEORIGIN" {
		t.Errorf("a page has X-Frame-Options %q", got)
	}
	bare := answerTo(s, httptest.NewRequest(http.MethodGet, Path+"/create?_bare", nil))
	if got := bare.Header().Get("Content-Security-Policy"); !strings.Contains(got, "frame-ancestors 'none'") {
		t.Errorf("a bare page has the policy %q", got)
	}
}

func TestCommittedFilesAreSandboxed(t *testing.T) {
	s := guessed(t)
	fossiltest.Checkout(t, s.record.Repo).Commit(map[string]string{"a.html": "<script>committed()</script>"})
	draft := map[string]string{}
	for _, part := range []string{"css", "header", "footer", "details", "js"} {
		draft["draft1-"+part] = " "
	}
	if err := s.record.Repo.SetConfig(t.Context(), draft); err != nil {
		t.Fatal(err)
	}
	if err := s.record.Repo.SetLetters(t.Context(), "nobody", "oh"); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"/doc/tip/a.html", "/draft1/doc/tip/a.html", "/raw?ci=tip&filename=a.html", "/draft1/raw?ci=tip&filename=a.html"} {
		w := answerTo(s, httptest.NewRequest(http.MethodGet, path, nil))
		policy := strings.Join(w.Header().Values("Content-Security-Policy"), ", ")
		if !strings.Contains(w.Body.String(), "<script>committed()") || !strings.Contains(policy, "sandbox ") || strings.Contains(policy, "allow-scripts") {
			t.Errorf("%s gives %d, with the policy %q:\n%.300s", path, w.Code, policy, w.Body)
		}
	}
	if policy := answerTo(s, httptest.NewRequest(http.MethodGet, "/timeline", nil)).Header().Values("Content-Security-Policy"); strings.Contains(strings.Join(policy, ", "), "sandbox") {
		t.Errorf("the timeline has the policy %q", policy)
	}
}
