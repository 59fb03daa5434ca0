package protocol

import (
	"strings"
	"unicode"
)

const indent = "    "

// Quote returns text as an indented Markdown block. Unlike a fence, an indent has no closing mark
// for the text to imitate, so nothing in it can become markup or a message.
func Quote(text string) string {
	return indent + strings.ReplaceAll(strings.TrimSuffix(Printable(text), "\n"), "\n", "\n"+indent)
}

// Printable returns text as valid UTF-8 whose only control characters are newline and tab.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case unicode.IsControl(r) && r != '\n' && r != '\t':
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// Inline returns text on one line, with Markdown's marks escaped.
func Inline(text string) string {
	var b strings.Builder
	for _, r := range strings.Join(strings.Fields(Printable(text)), " ") {
		if strings.ContainsRune("\\`*_[]<>&", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}
