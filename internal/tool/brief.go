package tool

import "strings"

// Brief returns the answer with its result cut down to what can be said aloud, if the result has a
// method Brief() any.
func (a Answer) Brief() Answer {
	if result, ok := implements[interface{ Brief() any }](a.Result); ok {
		a.Result = result.Brief()
	}
	return a
}

// Clip returns text with at most that many characters, and an ellipsis in place of any more.
func Clip(text string, most int) string {
	text = strings.TrimSpace(text)
	for i := range text {
		if most--; most < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
