package redact

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
)

const (
	// longLine is the length from which one line of a secret is a secret too.
	longLine = 16

	// minBase64 is the length below which a secret's base64 would be found in ordinary words.
	minBase64 = 6
)

// forms returns the ways in which secret may appear in output.
func forms(secret string) []string {
	lf := strings.ReplaceAll(secret, "\r\n", "\n")
	var all []string
	for _, text := range distinct(secret, lf, strings.ReplaceAll(lf, "\n", "\r\n")) {
		all = slices.Concat(all, []string{text}, jsonForms(text), urlForms(text), base64Forms(text))
	}
	for line := range strings.Lines(lf) {
		if line = strings.TrimSpace(line); len(line) >= longLine {
			all = append(append(all, line), jsonForms(line)...)
		}
	}
	return distinct(all...)
}

func distinct(texts ...string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// jsonForms returns text as it stands inside a JSON string. Encoders differ in
// what they escape beyond what they must.
func jsonForms(text string) []string {
	var all []string
	for _, also := range []func(rune) bool{
		func(rune) bool { return false },                                        // JavaScript
		func(r rune) bool { return r > '~' },                                    // Python
		func(r rune) bool { return strings.ContainsRune("<>&\u2028\u2029", r) }, // Go
		func(r rune) bool { return r == '\u2028' || r == '\u2029' },             // Go, not for HTML
	} {
		form := escapeJSON(text, also)
		all = append(all, form, strings.ReplaceAll(form, "/", `\/`))
	}
	return distinct(all...)
}

func escapeJSON(text string, also func(rune) bool) string {
	var b strings.Builder
	for _, r := range text {
		switch short := strings.IndexRune("\"\\\b\f\n\r\t", r); {
		case short >= 0:
			b.Write([]byte{'\\', `"\bfnrt`[short]})
		case r < ' ' || also(r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// urlForms returns text percent-encoded. Encoders differ in the marks that they
// keep, in the case of their digits, and in how they write a space.
func urlForms(text string) []string {
	var all []string
	// A query, Python's quote, encodeURIComponent, URLSearchParams, a path's segment.
	for _, keep := range []string{"~", "~/", "~!'()*", "*", "~$&+=:@"} {
		for _, format := range []string{"%%%02X", "%%%02x"} {
			var b strings.Builder
			for _, c := range []byte(text) {
				if isAlphanumeric(c) || strings.IndexByte("-_.", c) >= 0 || strings.IndexByte(keep, c) >= 0 {
					b.WriteByte(c)
				} else {
					fmt.Fprintf(&b, format, c)
				}
			}
			all = append(all, b.String(), strings.ReplaceAll(b.String(), "%20", "+"))
		}
	}
	return distinct(all...)
}

// base64Forms returns the base64 of text, wherever it falls in the encoded
// data. Each form begins with the first digit that depends on text alone. It
// ends with the last such digit, or with the end of the data if only a newline,
// or nothing, follows text.
func base64Forms(text string) []string {
	if len(text) < minBase64 {
		return nil
	}
	var all []string
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for before := range 3 {
			first, last := (8*before+5)/6, 8*(before+len(text))/6
			for _, after := range []string{"", "\n"} {
				digits := encoding.EncodeToString([]byte(strings.Repeat(" ", before) + text + after))
				all = append(all, digits[first:last], digits[first:], strings.TrimRight(digits[first:], "="))
			}
		}
	}
	return all
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func isBase64(c byte) bool { return isAlphanumeric(c) || strings.IndexByte("+/-_=", c) >= 0 }

func isBreak(c byte) bool { return c == '\n' || c == '\r' }
