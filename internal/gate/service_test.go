package gate

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/protocol"
)

const (
	realKey = "sk-real-0123456789"
	message = `{"type":"message","model":"m","usage":{"input_tokens":900,"output_tokens":100}}`
	opening = `data: {"type":"message_start","message":{"model":"m","usage":{"input_tokens":900}}}` + "\n\n"
	closing = `data: {"type":"message_delta","usage":{"output_tokens":100}}` + "\n\n" + `data: {"type":"message_stop"}` + "\n\n"
)

var (
	oneCall     = protocol.Usage{Model: "m", Calls: 1, Input: 900, Output: 100}
	partialCall = protocol.Usage{Model: "m", Calls: 1, Unmetered: 1, Input: 900}
)

// startService returns a gate with one metered service, and that service's URL at the gate.
func startService(t *testing.T, config Config, provider http.HandlerFunc) (*Gate, string) {
	headers := map[string]string{"x-api-key": realKey, "X-Removed": ""}
	config.Services = map[string]protocol.Service{"model": {URL: mock(t, provider) + "/base", Headers: headers, Meter: "anthropic", Paths: []string{"/*"}}}
	config.Secrets = []string{realKey}
	g, gate := start(t, config)
	return g, gate + ServicePath("model")
}

func say(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}

func expectUsage(t *testing.T, g *Gate, want ...protocol.Usage) {
	t.Helper()
	if diff := cmp.Diff(want, g.Usage()); diff != "" {
		t.Errorf("usage (-want +got):\n%s", diff)
	}
}

func TestServiceRequest(t *testing.T) {
	_, model := startService(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		want := http.Header{"X-Api-Key": {realKey}, "Anthropic-Beta": {"x"}, "User-Agent": {"agent"}, "Accept-Encoding": {"gzip"}, "Content-Length": {"8"}}
		if diff := cmp.Diff(want, r.Header); diff != "" {
			t.Errorf("headers (-want +got):\n%s", diff)
		}
		fmt.Fprintf(w, "%s %s", r.RequestURI, must(io.ReadAll(r.Body)))
	})
	ask(t, "POST "+model+"/v1/a%2Fb?beta=true", `{"a": 1}`, "X-Api-Key", "dummy", "Authorization", "Bearer dummy", "X-Removed", "x", "Anthropic-Beta", "x",
		"User-Agent", "agent", "Accept-Encoding", "br", "Connection", "X-Hop, X-Api-Key", "X-Hop", "x").expect(t, 200, `/base/v1/a%2Fb?beta=true {"a": 1}`)
}

func TestServiceWithoutKeyOrMeter(t *testing.T) {
	provider := mock(t, func(w http.ResponseWriter, r *http.Request) { say(w, message+r.Header.Get("Authorization")) })
	g, gate := start(t, Config{Services: map[string]protocol.Service{"s": {URL: provider}}})
	ask(t, "POST "+gate+ServicePath("s"), "", "Authorization", "its own").expect(t, 200, "its own")
	expectUsage(t, g, protocol.Usage{Calls: 1, Unmetered: 1})
}

func TestServiceRefusals(t *testing.T) {
	_, model := startService(t, Config{}, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the provider got %s", r.URL) })
	ask(t, "GET "+model+"/v1/%2e%2e/../admin", "").expect(t, 403, "above")
	ask(t, "TRACE "+model, "").expect(t, 405, "show the key")
	ask(t, "GET "+model+"/v1/responses", "", "Connection", "Upgrade", "Upgrade", "websocket").expect(t, 403, "could not be metered")
	ask(t, "GET "+model+"2/v1", "").expect(t, 404, "no service")
}

func TestKeyDoesNotComeBack(t *testing.T) {
	g, model := startService(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/base/redirect":
			http.Redirect(w, r, "/elsewhere?key="+realKey, http.StatusTemporaryRedirect)
		case "/base/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			defer zipped.Close()
			_, _ = io.WriteString(zipped, strings.Replace(message, `"m"`, `"`+realKey+`"`, 1))
		case "/base/br":
			w.Header().Set("Content-Encoding", "br")
		default:
			t.Errorf("the provider got %s", r.URL)
		}
	})
	if got := ask(t, "POST "+model+"/redirect", ""); got.status != 307 || got.header.Get("Location") != "/elsewhere?key=[redacted]" {
		t.Errorf("got %+v", got)
	}
	ask(t, "POST "+model+"/gzip", "").expect(t, 200, `"model":"[redacted]"`)
	ask(t, "POST "+model+"/br", "").expect(t, 502, "encoding")
	expectUsage(t, g, protocol.Usage{Calls: 1, Unmetered: 1}, protocol.Usage{Model: "[redacted]", Calls: 1, Input: 900, Output: 100})
}

func TestWhatIsCounted(t *testing.T) {
	g, model := startService(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(string(must(io.ReadAll(r.Body))), `"include_usage":true`) || r.Method == http.MethodGet {
			say(w, message)
		}
	})
	ask(t, "GET "+model+"/v1/models", "").expect(t, 200, message)
	ask(t, "POST "+model+"/v1/messages/count_tokens", "{}").expect(t, 200, "")
	expectUsage(t, g)
	ask(t, "POST "+model+"/v1/chat/completions", `{"stream":true}`).expect(t, 200, message)
	ask(t, "POST "+model+"/v1/messages", "{}").expect(t, 200, "")
	expectUsage(t, g, protocol.Usage{Calls: 1, Unmetered: 1}, oneCall)
}

// stream starts a call, and returns once its first event has come through.
func stream(t *testing.T, model string) (events *bufio.Reader, hangUp func() error) {
	response := must(http.Post(model+"/v1/messages", "", nil)) //nolint:bodyclose // closed with the test
	t.Cleanup(func() { response.Body.Close() })
	events = bufio.NewReader(response.Body)
	must(io.ReadFull(events, make([]byte, len(opening))))
	return events, response.Body.Close
}

func TestStreamIsCountedBeforeItsLastEvent(t *testing.T) {
	heard := make(chan struct{})
	g, model := startService(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		say(w, opening)
		<-heard
		say(w, closing)
		<-r.Context().Done()
	})
	events, _ := stream(t, model)
	close(heard)
	must(io.ReadFull(events, make([]byte, len(closing))))
	expectUsage(t, g, oneCall)
	g.Close()
	expectUsage(t, g, oneCall)
}

func TestHangingUpDoesNotDodgeTheCount(t *testing.T) {
	gone, changed := make(chan struct{}), make(chan struct{}, 10)
	g, model := startService(t, Config{Changed: func() { changed <- struct{}{} }}, func(w http.ResponseWriter, _ *http.Request) {
		say(w, opening)
		<-gone
		for range 1000 {
			say(w, "data: {\"type\":\"ping\"}\n\n")
		}
		say(w, closing)
	})
	_, hangUp := stream(t, model)
	_ = hangUp()
	close(gone)
	for g.Usage() == nil {
		<-changed
	}
	expectUsage(t, g, oneCall)
}

func TestCloseCountsACallUnderWay(t *testing.T) {
	g, model := startService(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		say(w, opening)
		<-r.Context().Done()
	})
	stream(t, model)
	g.Close()
	expectUsage(t, g, partialCall)
	if trouble, ok := g.Trouble(); ok {
		t.Errorf("the provider was blamed: %s", trouble.Words)
	}
}

func TestBudget(t *testing.T) {
	for name, budget := range map[string]Budget{
		"limit of 3000 tokens":  {Tokens: 3000, Spent: protocol.Spent{Total: 500}},
		"3000 tokens for today": {TokensPerDay: 3000, Spent: protocol.Spent{Total: 9000, Today: 500}},
	} {
		var calls atomic.Int64
		g, model := startService(t, Config{Budget: budget}, func(w http.ResponseWriter, _ *http.Request) { calls.Add(1); say(w, message) })
		began := time.Now()
		g.ledger.now = func() time.Time { return began } // no midnight comes
		for range 3 {
			ask(t, "POST "+model+"/v1/messages", "{}").expect(t, 200, message)
		}
		ask(t, "POST "+model+"/v1/messages", "{}").expect(t, 402, name)
		if calls.Load() != 3 || isClosed(g.Exhausted()) != (budget.Tokens > 0) || g.HeldUntil().IsZero() != (budget.Tokens > 0) {
			t.Errorf("%s: %d calls, exhausted %t, held until %v", name, calls.Load(), isClosed(g.Exhausted()), g.HeldUntil())
		}
		if trouble, _ := g.Trouble(); strings.Contains(trouble.Words, name) != (budget.TokensPerDay > 0) {
			t.Errorf("%s: the trouble is %q", name, trouble.Words)
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestLedger(t *testing.T) {
	now := time.Date(2026, 1, 31, 18, 0, 0, 0, time.FixedZone("", -5*3600))
	l := newLedger(Budget{TokensPerDay: 10}, func() time.Time { return now })
	if l.add(protocol.Usage{Input: 9, CacheRead: 1000}); l.admit() != nil {
		t.Error("cache reads counted toward the limit")
	}
	if l.add(protocol.Usage{CacheWrite: 1}); !l.heldUntil().Equal(now.Add(time.Hour)) {
		t.Errorf("held until %v", l.heldUntil())
	}
	if now = now.Add(time.Hour); l.admit() != nil {
		t.Error("still held on the next day")
	}
	for i := range 2 * maxModels {
		l.add(protocol.Usage{Model: fmt.Sprint(i), Calls: 1})
	}
	if usage := l.usage(); len(usage) != maxModels || usage[0].Calls != maxModels+1 {
		t.Errorf("%d models, and %d calls without one", len(usage), usage[0].Calls)
	}
	if !isClosed(newLedger(Budget{Tokens: 5, Spent: protocol.Spent{Total: 5}}, time.Now).exhausted) {
		t.Error("a budget that was spent before is not exhausted")
	}
}

func TestTrouble(t *testing.T) {
	for words, fail := range map[string]http.HandlerFunc{
		"the provider refused the key (HTTP 401): bad key [redacted]": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"error":{"message":"bad key `+realKey+`"}}`, http.StatusUnauthorized)
		},
		"rate limit":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
		"cannot connect": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"broke off":      func(w http.ResponseWriter, _ *http.Request) { say(w, "{"); panic(http.ErrAbortHandler) },
		"before its end": func(w http.ResponseWriter, _ *http.Request) { say(w, opening) },
		"ended in an error: Overloaded": func(w http.ResponseWriter, _ *http.Request) {
			say(w, opening+`data: {"type":"error","error":{"message":"Overloaded"}}`+"\n\n")
		},
	} {
		g, model := startService(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "fail" {
				fail(w, r)
			}
		})
		got := ask(t, "POST "+model+"/v1/messages?fail", "")
		if strings.Contains(got.body, realKey) || (got.broke != nil) != (words == "broke off") {
			t.Errorf("%s: the caller got %+v", words, got)
		}
		ask(t, "GET "+model+"/v1/models", "")
		if trouble, _ := g.Trouble(); !strings.Contains(trouble.Words, words) || trouble.Service != "model" || trouble.Time.IsZero() {
			t.Errorf("got %+v, want %q", trouble, words)
		}
		ask(t, "POST "+model+"/v1/messages", "")
		if trouble, ok := g.Trouble(); ok {
			t.Errorf("a success left %+v", trouble)
		}
	}
}

func TestASideRequestHidesNoTrouble(t *testing.T) {
	const side = `{"tools":[],"input":"Name this."}`
	for _, main := range []string{`{"input":"Go.","tools": [{"name":"shell"}]}`, `{"input":[{"tools":[{"name":"shell"}]}]}`} {
		g, model := startService(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "fail" {
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		for i, step := range []struct {
			body, query string
			troubled    bool
		}{
			{main, "fail", true}, {side, "", true}, {side, "fail", true}, {side, "", true}, {main, "", false},
			{side, "fail", true}, {side, "", false}, {side, "fail", true}, {main, "", false},
		} {
			ask(t, "POST "+model+"/v1/messages?"+step.query, step.body)
			if _, troubled := g.Trouble(); troubled != step.troubled {
				t.Errorf("%s: after step %d, troubled is %t", main, i, troubled)
			}
		}
	}
}

func TestHang(t *testing.T) {
	g, model := startService(t, Config{Patience: 200 * time.Millisecond}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "late" {
			say(w, opening)
		}
		<-r.Context().Done()
	})
	ask(t, "POST "+model+"/v1/messages", "").expect(t, 504, "no answer for 200ms")
	expectUsage(t, g, protocol.Usage{Calls: 1, Unmetered: 1})
	// On a busy machine, the gate's patience can run out before the opening arrives.
	eventually(t, "a stream that goes silent", func() bool {
		got := ask(t, "POST "+model+"/v1/messages?late", "")
		trouble, _ := g.Trouble()
		return got.body == opening && got.broke != nil && strings.Contains(trouble.Words, "went silent")
	})
}

func TestNoCallPassesBeforeAStatedReset(t *testing.T) {
	const main, side = `{"tools":[{"name":"shell"}]}`, `{}`
	for _, c := range []struct {
		heed        bool
		first, next string
		reached     int32
	}{{true, main, main, 1}, {true, main, side, 1}, {true, side, side, 1}, {true, side, main, 2}, {false, main, main, 2}} {
		var reached atomic.Int32
		g, model := startService(t, Config{HeedResets: c.heed}, func(w http.ResponseWriter, _ *http.Request) {
			reached.Add(1)
			w.Header().Set("Retry-After", "3600")
			http.Error(w, "Slow down.", http.StatusTooManyRequests)
		})
		ask(t, "POST "+model+"/v1/messages", c.first)
		ask(t, "POST "+model+"/v1/messages", c.next).expect(t, 429, "Slow down.")
		if got := reached.Load(); got != c.reached {
			t.Errorf("%+v: %d calls reached the provider", c, got)
		}
		g.ForgetTrouble()
		ask(t, "POST "+model+"/v1/messages", c.next)
		if got := reached.Load(); got != c.reached+1 {
			t.Errorf("%+v: a new try did not reach the provider", c)
		}
	}
}
