package service

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"ocx/internal/chat"
	"ocx/internal/meter"
	"ocx/internal/redact"
)

// A Cause says what would have to change for a failed call to succeed.
type Cause string

// The causes.
const (
	Passing    Cause = "passing" // only time: an outage, a rate limit, a spent quota, a lost connection, a hang
	BadKey     Cause = "key"     // the key
	BadHistory Cause = "history" // the conversation: it is too long, or holds something that the provider rejects
	Capped     Cause = "cap"     // a cap on spending, at which the gate itself has refused the call
	BadRequest Cause = "request" // something else, such as the model's name
)

// A Failure is a call that went wrong.
type Failure struct {
	Cause Cause

	// Words say why, on one line, such as "the provider refused the key (HTTP
	// 401): invalid x-api-key". They are redacted, but end with the provider's own text.
	Words string

	Reset time.Time // before which the provider has said that no call will succeed, if it has
}

// Refused reads a response whose status is not a success.
func Refused(status int, header http.Header, body []byte, now time.Time, secrets *redact.Set) Failure {
	failure := Failure{Cause: causeOf(status, strings.ToLower(string(body))), Words: Refusal(status, body, secrets)}
	if failure.Cause == Passing {
		failure.Reset = statedReset(status, header, body, now)
	}
	return failure
}

// Interrupted reads the error with which a provider ended an answer that it had begun.
func Interrupted(m *meter.Meter, now time.Time, secrets *redact.Set) Failure {
	said, _ := m.Failure()
	failure := Failure{Cause: Passing, Words: Explain("the provider's answer ended in an error", said, secrets)}
	switch code := m.FailureCode(); {
	case blamesHistory(strings.ToLower(code + " " + said)):
		failure.Cause = BadHistory
	case strings.HasPrefix(code, "invalid_"):
		failure.Cause = BadRequest
	default:
		failure.Reset = resetInWords([]byte(said), now)
	}
	return failure
}

// causeOf goes by the status where it can. Providers answer 400 for nearly everything else, so there
// it must go by what they said, in lower case.
func causeOf(status int, said string) Cause {
	switch {
	case status == http.StatusTooManyRequests && strings.Contains(said, "request too large"):
		return BadHistory // One request is more than OpenAI allows in a minute, so no wait helps.
	case chat.IsBrokenCall(said):
		return BadRequest // A local server fails at what its model wrote.
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusPaymentRequired,
		status == http.StatusRequestTimeout, status == http.StatusConflict:
		return Passing
	case status == http.StatusUnauthorized:
		return BadKey
	case holdsAny(said, "credit balance", "usage limit", "quota", "billing_"):
		return Passing
	case status == http.StatusForbidden:
		return BadKey
	case status == http.StatusRequestEntityTooLarge:
		return BadHistory
	case (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity) && blamesHistory(said):
		return BadHistory
	}
	return BadRequest
}

// blamesHistory errs toward no, since a conversation that is blamed may be given up.
func blamesHistory(said string) bool {
	tooLong := holdsAny(said, "prompt is too long", "input is too long", "too many tokens", "context_length", "context length",
		"context window", "context limit", "context size")
	badPart := holdsAny(said, "could not process image", "invalid image", "invalid_image", "image exceeds", "image dimensions",
		"too many images", "too much media", "unsupported image", "valid image", "image is not valid",
		"pdf pages", "encrypted content", "no tool output found")
	// Anthropic and OpenAI name the part of the conversation that they reject by its place.
	names := holdsAny(said, `"messages.`, `"messages: `, `'messages[`, `"messages[`, `'input[`, `"input[`)
	return tooLong || badPart || names
}

func holdsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
