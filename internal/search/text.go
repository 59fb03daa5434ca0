package search

import (
	"encoding/json"
	"html"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/parser"
	goldhtml "github.com/yuin/goldmark/v2/renderer/html"

	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/textfile"
)

// A text is a document without its markup.
type text struct {
	heading string
	words   string // what was written for people
	details string // the values in its messages and columns
}

// Words returns what a document says to people, without its markup: a line for each passage that has any.
func Words(d fossil.Document) (lines []string) {
	for _, p := range d.Passages {
		p.Text, _, _ = protocol.Read(p.Text)
		if line := oneLine(plain(p)); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func textOf(d fossil.Document) text {
	details := slices.Clone(d.Details)
	for _, p := range d.Passages {
		if _, _, ok := protocol.Read(p.Text); ok {
			fenced := strings.Split(p.Text, "```")
			_, block, _ := strings.Cut(fenced[len(fenced)-2], "\n")
			var message any
			_ = json.Unmarshal([]byte(block), &message) // It has just been read as JSON.
			details = appendStrings(details, message)
		}
	}
	return text{oneLine(d.Heading), oneLine(Words(d)...), oneLine(details...)}
}

// appendStrings appends the strings within a JSON value, but not its keys.
func appendStrings(to []string, value any) []string {
	switch value := value.(type) {
	case string:
		to = append(to, value)
	case []any:
		for _, inner := range value {
			to = appendStrings(to, inner)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			to = appendStrings(to, value[key])
		}
	}
	return to
}

var (
	markdownParser = sync.OnceValue(func() parser.Parser { return parser.New() })
	// Raw HTML is let through for the sake of the words in it; its tags go with the rest.
	markdownRenderer = sync.OnceValue(func() goldhtml.Renderer { return goldhtml.New(goldhtml.WithUnsafe()) })
	// The extension that reads tables fills up short rows, so a short text could swell to gigabytes.
	tableRow  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\|.*`) })
	inlineTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)</?(a|b|i|em|strong|code|del|span)(\s[^<>]*)?>`) })
	otherTag  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)<!--.*?-->|</?[a-zA-Z][^<>]*>`) })
	wikiLink  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[(?:[^\[\]|]*\|)?([^\[\]]*)\]`) })
)

// plain returns a passage as a reader of its page sees it.
func plain(p fossil.Passage) string {
	var page string
	switch p.Mimetype {
	case "text/plain", "text/x-fossil-plain":
		return p.Text
	case "text/html":
		page = p.Text
	case "text/x-markdown":
		var out strings.Builder
		source := []byte(tableRow().ReplaceAllStringFunc(textfile.Clean(p.Text), cells))
		_ = markdownRenderer().Render(&out, source, markdownParser().Parse(source)) // Only writing can fail, and not to memory.
		page = out.String()
	default:
		page = wikiLink().ReplaceAllString(p.Text, "$1")
	}
	return html.UnescapeString(otherTag().ReplaceAllString(inlineTag().ReplaceAllString(page, ""), " "))
}

// cells returns a row of a Markdown table without its bars, and nothing of the rule under the header.
func cells(row string) string {
	if strings.Trim(row, "-:| ") == "" {
		return ""
	}
	return strings.TrimSpace(strings.ReplaceAll(row, "|", " "))
}

func oneLine(texts ...string) string {
	return strings.Join(strings.Fields(strings.Join(texts, " ")), " ")
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return shorten(strings.TrimSpace(line))
}

// shorten bounds a title or a snippet, since one word can be of any length.
func shorten(text string) string {
	const most = 500
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
