package service

import (
	"fmt"
	"net/http"
	"strings"

	"ocx/internal/meter"
	"ocx/internal/protocol"
	"ocx/internal/redact"
)

const (
	// MaxErrorBody is as much of a failed call's body as Refusal needs.
	MaxErrorBody = 16 << 10

	maxSaid = 300 // characters
)

// Refusal explains a response whose status is not a success.
func Refusal(status int, body []byte, secrets *redact.Set) string {
	m := meter.New()
	_, _ = m.Write(body) // it never fails
	said, _ := m.Failure()
	if said == "" {
		said = string(body)
	}
	return Explain(fmt.Sprintf("%s (HTTP %d)", meaning(status), status), said, secrets)
}

func meaning(status int) string {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return "the provider refused the key"
	case status == http.StatusPaymentRequired:
		return "the account is out of credit"
	case status == http.StatusTooManyRequests:
		return "the provider's rate limit was reached, or the account is out of credit"
	case status >= http.StatusInternalServerError:
		return "the provider is down or overloaded"
	case status < http.StatusBadRequest:
		return "the provider sent a redirect, which the key does not follow; check the service's url"
	}
	return "the provider rejected the request"
}

// Unreachable explains a request that got no response.
func Unreachable(err error, secrets *redact.Set) string {
	return Explain("cannot connect to the provider", err.Error(), secrets)
}

// Explain returns what happened, and then what was said of it: on one line,
// redacted and bounded.
func Explain(what, said string, secrets *redact.Set) string {
	if said = Line(said, maxSaid, secrets); said == "" {
		return what
	}
	return what + ": " + said
}

// Line returns a provider's text as one redacted line, cut after limit characters.
func Line(text string, limit int, secrets *redact.Set) string {
	// Redact on both sides of the cleaning, which could break a secret up or put one together.
	text = strings.Join(strings.Fields(protocol.Printable(secrets.String(text))), " ")
	line := []rune(secrets.String(text))
	if len(line) > limit {
		line = append(line[:limit], '…')
	}
	return string(line)
}
