package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// A Kind says what can be done about a failure.
type Kind int

// The kinds.
const (
	Refused    Kind = iota // a person has to mend it
	Passing                // the same request may work later
	TooLong                // the conversation does not fit in the model's context
	BrokenCall             // the server could not read a call that the model wrote
)

// An Error is why there is no reply, in words for a person.
type Error struct {
	Kind Kind
	Why  string
}

func (e *Error) Error() string { return e.Why }

// Is reports whether err is a failure of that kind.
func Is(err error, kind Kind) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Kind == kind
}

func failure(kind Kind, format string, args ...any) error {
	return &Error{kind, fmt.Sprintf(format, args...)}
}

// complaint returns the words of an error in any of the servers' shapes, or "" if body is none.
func complaint(body []byte) string {
	var shape struct{ Error, Message any }
	_ = json.Unmarshal(body, &shape) // What is not JSON holds no complaint.
	if inner, ok := shape.Error.(object); ok {
		shape.Error = inner["message"]
	}
	said, _ := shape.Error.(string)
	bare, _ := shape.Message.(string)
	return cmp.Or(said, bare)
}

// IsBrokenCall reports whether a server's complaint is that it could not read a call that the model wrote.
func IsBrokenCall(said string) bool {
	return slices.ContainsFunc([]string{"parsing tool call", "parse tool call", "failed to parse input", "xml syntax error"},
		func(phrase string) bool { return strings.Contains(strings.ToLower(said), phrase) })
}

// explain names a failure, given its status and what the server said. The servers agree on no codes,
// so this goes by their words. A failure in the middle of a stream has the status 200.
func (m *Model) explain(status int, said string) error {
	lower := strings.ToLower(said)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
	}
	quoted := fmt.Sprintf("%.500s", strings.Join(strings.Fields(said), " "))
	switch {
	case IsBrokenCall(said): // first, since that quotes the model
		return failure(BrokenCall, "the server could not read the call: %s", quoted)
	case says("context length", "context size", "maximum model length"):
		return failure(TooLong, "the conversation is too long for the model: %s", quoted)
	case says("does not support tools"):
		return failure(Refused, "the model %s cannot call tools; choose one for which `ollama show` lists tools", m.name)
	case says("--jinja", "--enable-auto-tool-choice"):
		return failure(Refused, "the model's server was started without tool calls: %s", quoted)
	case status == http.StatusNotFound && says("model"):
		return failure(Refused, "the server has no model %s; check the name, or get it with `ollama pull %[1]s`", m.name)
	case status == http.StatusNotFound:
		return failure(Refused, "the model's server has no %s; check its address, and whether its API is %s or %s", m.api.path, Ollama, OpenAI)
	case status == http.StatusOK:
		return failure(Passing, "the model's reply broke off: %s", quoted)
	case status == http.StatusBadGateway:
		return failure(Passing, "cannot reach the model's server: %s; start it, or check its address", cmp.Or(quoted, http.StatusText(status)))
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError && status != http.StatusGatewayTimeout:
		return failure(Passing, "the model's server failed with status %d: %s", status, cmp.Or(quoted, http.StatusText(status)))
	}
	return failure(Refused, "the model's server refused with status %d: %s", status, cmp.Or(quoted, http.StatusText(status)))
}
