package gate

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/service"
)

func allowAll(context.Context, protocol.AllowanceRequest) (protocol.Allowance, error) {
	return protocol.Allowance{Left: 100}, nil
}

func TestEachModelOfACallHasItsOwnPrice(t *testing.T) {
	g, model := startService(t, Config{Allowance: allowAll}, func(w http.ResponseWriter, _ *http.Request) {
		say(w, `{"model":"claude-haiku-4-5","usage":{"input_tokens":1000,"iterations":[{"type":"compaction","input_tokens":5000},`+
			`{"type":"advisor_message","model":"claude-next","output_tokens":1000},{"type":"message","input_tokens":1000}]}}`)
	})
	ask(t, "POST "+model+"/v1/messages", "{}")
	expectUsage(t, g, protocol.Usage{Model: "claude-haiku-4-5", Calls: 1, Input: 6000, Cost: 0.006, Priced: 1},
		protocol.Usage{Model: "claude-next", Calls: 1, Output: 1000, Cost: 0.075, Priced: 1, Estimated: 1})
}

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func TestACallThatTimesOutIsCharged(t *testing.T) {
	g, model := startService(t, Config{Allowance: allowAll, Patience: 50 * time.Millisecond}, hang)
	const request = `{"model":"claude-haiku-4-5"}`
	ask(t, "POST "+model+"/v1/messages", request+strings.Repeat(" ", 4000-len(request))).expect(t, 504, "no answer")
	expectUsage(t, g, protocol.Usage{Calls: 1, Unmetered: 1, Cost: 0.001, Priced: 1, Estimated: 1})
}

// An agent tries again many times in an outage, and estimates for those calls would take it to its cap.
func TestACallThatTheProviderTurnsDownInAStreamCostsNothing(t *testing.T) {
	for name, stream := range map[string]string{
		"Anthropic": `data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}` + "\n\n",
		"OpenAI": `data: {"type":"response.created","response":{"usage":null}}` + "\n\n" +
			`data: {"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"Slow down"},"usage":null}}` + "\n\n",
	} {
		t.Run(name, func(t *testing.T) {
			g, model := startService(t, Config{Allowance: allowAll}, func(w http.ResponseWriter, _ *http.Request) { say(w, stream) })
			ask(t, "POST "+model+"/v1/messages", `{"model":"claude-opus-5"}`+strings.Repeat(" ", 800_000)).expect(t, 200, "error")
			expectUsage(t, g, protocol.Usage{Calls: 1, Unmetered: 1, Priced: 1})
		})
	}
}

func TestTheEstimateForARequestOfImagesIsBounded(t *testing.T) {
	g, model := startService(t, Config{Allowance: allowAll}, func(w http.ResponseWriter, _ *http.Request) { say(w, "{}") })
	ask(t, "POST "+model+"/v1/messages", `{"model":"claude-opus-5","data":"`+strings.Repeat("A", 8<<20)+`"}`).expect(t, 200, "{}")
	expectUsage(t, g, protocol.Usage{Calls: 1, Unmetered: 1, Cost: 5, Priced: 1, Estimated: 1})
}

func TestACallerThatGivesUpOnASilentProviderHasMetTrouble(t *testing.T) {
	g, _ := startService(t, Config{Patience: time.Hour}, hang)
	for _, silence := range []time.Duration{time.Minute, 20 * time.Minute} {
		ended, cancel := context.WithCancelCause(t.Context())
		cancel(nil)
		c := &call{gate: g, model: true, caller: new(http.Request), ctx: ended, cancel: cancel}
		c.waitingSince.Store(time.Now().Add(-silence).UnixNano())
		c.abandon()
		if trouble, _ := g.Trouble(); (trouble.Cause == service.Passing) != (silence > time.Minute) {
			t.Errorf("after %v of silence the trouble is %+v", silence, trouble)
		}
	}
}

func TestLittleIsSpentWhileTheServerIsAway(t *testing.T) {
	away := func(context.Context, protocol.AllowanceRequest) (protocol.Allowance, error) {
		return protocol.Allowance{}, errors.New("no connection")
	}
	g, model := startService(t, Config{Allowance: away, RefuseAtCap: true}, func(w http.ResponseWriter, _ *http.Request) {
		say(w, `{"model":"claude-haiku-4-5","usage":{"input_tokens":600000}}`)
	})
	g.serverWait = 0
	ask(t, "POST "+model+"/v1/messages", "{}").expect(t, 200, "usage")
	ask(t, "POST "+model+"/v1/messages", "{}").expect(t, 200, "usage")
	ask(t, "POST "+model+"/v1/messages", "{}").expect(t, 503, "does not answer")
	if trouble, _ := g.Trouble(); trouble.Cause != service.Passing {
		t.Errorf("the trouble is %+v, want one that passes", trouble)
	}
}
