package artifact

import (
	"strings"
	"testing"

	"ocx/internal/fuzztest"
)

// FuzzEscape checks that any text travels as one argument of a card.
func FuzzEscape(f *testing.F) {
	f.Add("a b\\s\n\t\r\v\f\x00\\")
	f.Fuzz(fuzztest.Varied(func(t *testing.T, text string) {
		if arg := Escape(text); strings.ContainsAny(arg, " \n\t\r\v\f\x00") || Unescape(arg) != text {
			t.Errorf("it is written %q, and read as %q", arg, Unescape(arg))
		}
	}))
}
