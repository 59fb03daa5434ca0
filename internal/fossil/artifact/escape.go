package artifact

import "strings"

// Each byte of special is written as a backslash and the byte of escaped at the same index.
const (
	special = " \n\t\r\v\f\\\x00"
	escaped = `sntrvf\0`
)

// Escape makes text into one argument of a card. The sync protocol escapes in the same way.
func Escape(text string) string {
	if !strings.ContainsAny(text, special) {
		return text
	}
	var b strings.Builder
	for i := range len(text) {
		if k := strings.IndexByte(special, text[i]); k >= 0 {
			b.WriteByte('\\')
			b.WriteByte(escaped[k])
		} else {
			b.WriteByte(text[i])
		}
	}
	return b.String()
}

// Unescape undoes [Escape]. Like Fossil, it drops the backslash of an escape that it does not know.
func Unescape(arg string) string {
	var b strings.Builder
	b.Grow(len(arg))
	for i := 0; i < len(arg); i++ {
		c := arg[i]
		if c == '\\' && i+1 < len(arg) {
			i++
			c = arg[i]
			if k := strings.IndexByte(escaped, c); k >= 0 {
				c = special[k]
			}
		}
		b.WriteByte(c)
	}
	return b.String()
}
