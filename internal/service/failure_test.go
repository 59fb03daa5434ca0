package service

import (
	"net/http"
	"testing"
	"time"

	"ocx/internal/meter"
)

var now = time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)

func errorBody(message string) []byte {
	return []byte(`{"type":"error","error":{"type":"invalid_request_error","message":"` + message + `"}}`)
}

func TestCauses(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		want    Cause
	}{
		{529, "Overloaded", Passing},
		{500, "prompt is too long", Passing},
		{429, "You exceeded your current quota", Passing},
		{402, "", Passing},
		{408, "", Passing},
		{400, "Your credit balance is too low to access the Anthropic API.", Passing},
		{400, "You have reached your specified API usage limits.", Passing},
		{403, "Quota exceeded", Passing},
		{401, "invalid x-api-key", BadKey},
		{403, "Your API key does not have permission", BadKey},
		{400, "prompt is too long: 250000 tokens > 200000 maximum", BadHistory},
		{400, "Your input exceeds the context window of this model.", BadHistory},
		{400, "This model's maximum context length is 128000 tokens.", BadHistory},
		{400, "Could not process image", BadHistory},
		{400, "messages.100.content.2.image.source.base64.data: too large", BadHistory},
		{400, "messages: text content blocks must contain non-whitespace text", BadHistory},
		{400, "Invalid 'input[7].call_id': string too long.", BadHistory},
		{413, "", BadHistory},
		{429, "Request too large for gpt-5 on tokens per min (TPM)", BadHistory},
		{400, "max_tokens: 900000 > 64000", BadRequest},
		{400, "This model does not support the effort parameter.", BadRequest},
		{404, "model: claude-nonesuch", BadRequest},
		{500, "error parsing tool call: unexpected end of JSON input", BadRequest},
		{307, "", BadRequest},
	} {
		if got := Refused(c.status, nil, errorBody(c.message), now, nil).Cause; got != c.want {
			t.Errorf("%d %q is put down to %q, want %q", c.status, c.message, got, c.want)
		}
	}
}

func TestCausesInAStream(t *testing.T) {
	for event, want := range map[string]Cause{
		`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`:                        Passing,
		`{"type":"response.failed","response":{"error":{"code":"server_error","message":"Sorry."}}}`:         Passing,
		`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"No."}}}`: BadHistory,
		`{"type":"error","code":"invalid_prompt","message":"Flagged."}`:                                      BadRequest,
	} {
		m := meter.New()
		_, _ = m.Write([]byte("data: " + event + "\n\n"))
		if got := Interrupted(m, now, nil).Cause; got != want {
			t.Errorf("%s is put down to %q, want %q", event, got, want)
		}
	}
}

func TestStatedResets(t *testing.T) {
	const none = time.Duration(0)
	for _, c := range []struct {
		status  int
		headers []string
		message string
		want    time.Duration
	}{
		{429, []string{"Retry-After", "69"}, "", 69 * time.Second},
		{503, []string{"Retry-After", "Sat, 02 Jan 2027 04:00:00 GMT"}, "", time.Hour},
		{429, []string{"Retry-After", "2", "Retry-After-Ms", "1500"}, "", 1500 * time.Millisecond},
		{429, []string{"Retry-After", "soon"}, "", none},
		{429, []string{"Retry-After", "-5"}, "", none},
		{429, []string{"Anthropic-Ratelimit-Unified-Status", "rejected", "Anthropic-Ratelimit-Unified-Reset", "1798866000"}, "", 2 * time.Hour},
		{429, []string{"Anthropic-Ratelimit-Unified-Status", "allowed", "Anthropic-Ratelimit-Unified-Reset", "1798866000"}, "", none},
		{429, []string{
			"Anthropic-Ratelimit-Input-Tokens-Remaining", "0", "Anthropic-Ratelimit-Input-Tokens-Reset", "2027-01-02T03:01:00Z",
			"Anthropic-Ratelimit-Requests-Remaining", "7", "Anthropic-Ratelimit-Requests-Reset", "2027-01-02T03:09:00Z",
		}, "", time.Minute},
		{429, []string{"X-Ratelimit-Remaining-Tokens", "0", "X-Ratelimit-Reset-Tokens", "6m0s"}, "", 6 * time.Minute},
		{500, []string{"X-Ratelimit-Remaining-Tokens", "0", "X-Ratelimit-Reset-Tokens", "6m0s"}, "", none},
		{429, nil, "Rate limit reached. Please try again in 1m2.5s. Visit", 62500 * time.Millisecond},
		{400, nil, "You have reached your specified API usage limits. You will regain access on 2027-01-03 at 00:00 UTC.", 21 * time.Hour},
		{401, []string{"Retry-After", "69"}, "", none},
	} {
		header := http.Header{}
		for i := 0; i < len(c.headers); i += 2 {
			header.Set(c.headers[i], c.headers[i+1])
		}
		got := Refused(c.status, header, errorBody(c.message), now, nil).Reset
		if c.want == none && !got.IsZero() || c.want != none && !got.Equal(now.Add(c.want)) {
			t.Errorf("%d %q %q: the reset is %v, want it in %v", c.status, c.headers, c.message, got, c.want)
		}
	}
}
