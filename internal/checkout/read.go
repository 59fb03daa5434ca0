package checkout

import (
	"strings"
	"unicode/utf8"

	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// The bounds of an excerpt: in lines, in bytes a line, and in bytes.
const (
	maxLines   = 200
	maxLine    = 2000
	maxExcerpt = 32 << 10
)

// An Excerpt is some whole lines of a text.
type Excerpt struct {
	Text  string `json:"text"`
	From  int    `json:"from" doc:"the number of its first line"`
	To    int    `json:"to" doc:"the number of its last line"`
	Lines int    `json:"lines" doc:"how many lines the whole has"`
	Cut   []int  `json:"cut,omitempty" doc:"the lines that were too long, and end in … here"`
}

// excerpt takes the lines from one number to another, counting from 1, or as many as fit.
func excerpt(text string, from, to int) Excerpt {
	e := Excerpt{From: from, To: from - 1}
	var taken strings.Builder
	for line := range strings.Lines(text) {
		if e.Lines++; e.Lines < from || e.Lines > to || e.Lines-from >= maxLines || taken.Len() >= maxExcerpt {
			continue
		}
		if len(strings.TrimSuffix(line, "\n")) > maxLine {
			line, e.Cut = clip(line, 0, maxLine)+"\n", append(e.Cut, e.Lines)
		}
		taken.WriteString(line)
		e.To = e.Lines
	}
	e.Text = taken.String()
	return e
}

// clip returns the whole characters among size bytes of text, and marks each end that it cut.
func clip(text string, start, size int) string {
	end := min(start+size, len(text))
	for start < end && !utf8.RuneStart(text[start]) {
		start++
	}
	for start < end && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	part := text[start:end]
	if start > 0 {
		part = "…" + part
	}
	if end < len(text) {
		part += "…"
	}
	return part
}

// Read returns a file's lines, starting with the one numbered from.
func (c *Checkout) Read(path string, from int) (Excerpt, error) {
	name, err := c.resolve(path)
	if err != nil {
		return Excerpt{}, err
	}
	text, err := c.readText(name)
	if err != nil {
		return Excerpt{}, err
	}
	e := excerpt(textfile.Clean(text), from, from+maxLines)
	if from < 1 || from > max(e.Lines, 1) {
		return Excerpt{}, tool.Errorf(tool.Invalid, "%s has no line %d: it has %d, numbered from 1", name, from, e.Lines)
	}
	return e, nil
}
