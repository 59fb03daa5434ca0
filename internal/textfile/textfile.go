// Package textfile undoes what editors and browsers add to a text: a byte-order mark, and a carriage
// return on each line. It converts no encoding. A text that is not UTF-8 is refused, never guessed at.
package textfile

import (
	"errors"
	"strings"
	"unicode/utf8"
)

// Unmarked returns text without its byte-order mark.
func Unmarked(text string) string { return strings.TrimPrefix(text, "\uFEFF") }

// Clean returns text without its byte-order mark, and with plain line endings.
func Clean(text string) string { return strings.ReplaceAll(Unmarked(text), "\r\n", "\n") }

// Check refuses what is not UTF-8. That includes UTF-16 with no mark, which shows by its NULs.
func Check(text string) error {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	return nil
}
