package tool

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"
)

// A Kind says what sort of thing went wrong. It survives the wire.
type Kind string

// The kinds.
const (
	Invalid         Kind = "invalid"         // the input is wrong
	Unauthenticated Kind = "unauthenticated" // nobody is signed in
	Refused         Kind = "refused"         // the caller may not
	NotFound        Kind = "not_found"       // what was named does not exist
	Conflict        Kind = "conflict"        // not in the state that things are in
	Setup           Kind = "setup"           // a machine or project needs attention
	Internal        Kind = "internal"        // anything unforeseen
	Unavailable     Kind = "unavailable"     // worth trying again later
)

// Status is the HTTP status of an answer of this kind.
func (k Kind) Status() int {
	switch k {
	case Invalid:
		return http.StatusBadRequest
	case Unauthenticated:
		return http.StatusUnauthorized
	case Refused:
		return http.StatusForbidden
	case NotFound:
		return http.StatusNotFound
	case Conflict:
		return http.StatusConflict
	case Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// An Error is why a tool stopped, in words for its caller.
type Error struct {
	Kind Kind
	Why  string
	Fix  string // the command or step that puts it right, if there is one

	cause error
}

// Errorf formats an Error as [fmt.Errorf] would, %w included.
func Errorf(kind Kind, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Kind: kind, Why: cause.Error(), cause: cause}
}

// WithFix returns a copy of e that says how to put it right.
func (e *Error) WithFix(format string, args ...any) *Error {
	fixed := *e
	fixed.Fix = fmt.Sprintf(format, args...)
	return &fixed
}

func (e *Error) Error() string { return e.Why }

func (e *Error) Unwrap() error { return e.cause }

// KindOf returns the kind of the first Error in err's chain: Internal if there
// is none, and "" if err is nil.
func KindOf(err error) Kind {
	if err == nil {
		return ""
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Internal
}

// FixOf returns the first fix in err's chain, or "".
func FixOf(err error) string {
	e, ok := errors.AsType[*Error](err)
	switch {
	case !ok:
		return ""
	case e.Fix != "":
		return e.Fix
	default:
		return FixOf(e.cause)
	}
}

// Explain returns an error and its remedy, as the Why of an `ended`.
func Explain(err error) string {
	if fix := FixOf(err); fix != "" {
		return err.Error() + "\nTo mend it: " + fix
	}
	return err.Error()
}

// Quote writes word so that a shell reads it as it is, for the command in a fix.
func Quote(word string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+@%=:,./", r)
	}
	if word != "" && !strings.ContainsFunc(word, special) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
