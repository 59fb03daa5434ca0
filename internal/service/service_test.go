package service

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"ocx/internal/protocol"
	"ocx/internal/redact"
)

func TestRequestStaysBelowTheURL(t *testing.T) {
	s := protocol.Service{URL: "https://api.test/base/?v=1"}
	for target, want := range map[string]string{
		"":                "https://api.test/base/?v=1",
		"/a%2Fb/..c?x=..": "https://api.test/base/a%2Fb/..c?v=1&x=..",
		"//other.test/":   "https://api.test/base//other.test/?v=1",
		"@other.test":     "https://api.test/base/@other.test?v=1",
		"/..":             "", "/a/../../b": "", "/%2E%2e/b": "", "/..%2fb": "", "/%252e%252e/b": "", `/..\b`: "", "/..;/b": "",
	} {
		var got string
		if request, err := Request(t.Context(), s, http.MethodGet, target, http.Header{}, nil); err == nil {
			got = request.URL.String()
		}
		if got != want {
			t.Errorf("%q leads to %q, want %q", target, got, want)
		}
	}
}

func TestCheck(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Location", "/200")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":{"message":"got\n%s"}}`, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	}))
	defer provider.Close()
	s := protocol.Service{URL: provider.URL, Headers: map[string]string{"authorization": "Bearer the-real-key\n"}}
	for _, s.Check = range []string{"/200", "204"} {
		if err := Check(t.Context(), s); err != nil {
			t.Errorf("%s: %v", s.Check, err)
		}
	}
	for path, want := range map[string]string{
		"/401": "the provider refused the key (HTTP 401): got [redacted]",
		"/429": "rate limit", "/402": "out of credit", "/529": "down or overloaded", "/307": "redirect", "/404": "rejected",
		"": "no path to try",
	} {
		s.Check = path
		if err := Check(t.Context(), s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	s.URL, s.Check = strings.Replace(s.URL, "http", "https", 1), "/200"
	if err := Check(t.Context(), s); err == nil || !strings.HasPrefix(err.Error(), "cannot connect") {
		t.Errorf("with no TLS: got %v", err)
	}
}

func TestRefusalIsRedactedBeforeItIsCut(t *testing.T) {
	body := "\x1b[31m\n" + strings.Repeat("x", maxSaid-15) + "the-real-key-0123456789" + strings.Repeat("y", 1000)
	got := Refusal(http.StatusBadGateway, []byte(body), redact.New([]string{"the-real-key-0123456789"}))
	if strings.Contains(got, "the-r") || strings.ContainsAny(got, "\x1b\n") || len(got) > maxSaid+60 {
		t.Errorf("got %q", got)
	}
}
