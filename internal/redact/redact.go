// Package redact removes known secrets from text and from streams.
//
// Each secret is expanded into the forms in which programs print it: as it is,
// escaped for JSON or a URL, and in base64. One automaton finds all the forms
// in a single pass. Every byte of every match is removed, and each stretch of
// overlapping matches becomes one [Mark].
//
// The automaton does not read line breaks. A match goes on across one where
// the secret itself has a break, however either is spelled, and where the line
// looks like wrapped base64. Any other break ends it, so a stream does not hold
// back a finished line of ordinary text.
//
// The output does not depend on how the input is split into writes.
package redact

import (
	"io"
	"strings"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

// A Set is the secrets to remove. It is safe for concurrent use.
// A nil Set removes nothing.
type Set struct {
	automaton *automaton
}

// New returns the set of the secrets. White space around a secret is no part of it.
func New(secrets []string) *Set {
	var all []string
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); secret != "" {
			all = append(all, forms(secret)...)
		}
	}
	if len(all) == 0 {
		return nil
	}
	return &Set{compile(all)}
}

// String returns text without the secrets.
func (s *Set) String(text string) string {
	if s == nil {
		return text
	}
	var out strings.Builder
	w := s.Writer(&out)
	_, _ = io.WriteString(w, text) // a Builder cannot fail
	_ = w.Close()
	return out.String()
}

// Writer returns a stream to w without the secrets. It holds back only bytes
// that could still become a match. Close writes those, and does not close w.
// The stream is not safe for concurrent use.
func (s *Set) Writer(w io.Writer) io.WriteCloser {
	if s == nil {
		return unchanged{w}
	}
	return &stream{automaton: s.automaton, w: w}
}

type unchanged struct{ io.Writer }

func (unchanged) Close() error { return nil }
