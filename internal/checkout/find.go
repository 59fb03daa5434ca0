package checkout

import (
	"context"
	"strings"

	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// The bounds of a search's answer: in hits, and in bytes a hit.
const (
	maxHits = 100
	maxHit  = 300
)

// A Hit is a line that holds a text.
type Hit struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text" doc:"the line, or of a long one the part around the text"`
}

// Found is what a search found.
type Found struct {
	Hits    []Hit `json:"hits" doc:"the first 100, by path and line"`
	Total   int   `json:"total" doc:"how many there are"`
	Skipped int   `json:"skipped,omitempty" doc:"how many files were not searched: binary, not UTF-8, too large, unreadable or links"`
}

// Find searches the checkout's files under a path. A file that the path itself names is searched
// even if it is ignored.
func (c *Checkout) Find(ctx context.Context, text, path string) (Found, error) {
	found := Found{Hits: []Hit{}}
	if text == "" || strings.ContainsAny(text, "\r\n") {
		return found, tool.Errorf(tool.Invalid, "give a text to find that is not empty and lies within one line")
	}
	under, err := c.resolve(path)
	if err != nil {
		return found, err
	}
	if info, err := c.root.Stat(under); err != nil || !info.IsDir() {
		content, err := c.readText(under)
		found.search(under, content, text)
		return found, err
	}
	files, err := c.files(ctx)
	if err != nil {
		return found, err
	}
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return found, err
		}
		if f.missing || under != "." && !strings.HasPrefix(f.name, under+"/") {
			continue
		}
		if !f.mode.IsRegular() {
			found.Skipped++
		} else if content, err := c.readText(f.name); err != nil {
			found.Skipped++
		} else {
			found.search(f.name, content, text)
		}
	}
	return found, nil
}

func (f *Found) search(name, content, text string) {
	number := 0
	for line := range strings.Lines(textfile.Clean(content)) {
		number++
		at := strings.Index(line, text)
		if at < 0 {
			continue
		}
		if f.Total++; f.Total <= maxHits {
			line = strings.TrimSuffix(line, "\n")
			start := max(min(at-maxHit/3, len(line)-maxHit), 0)
			// A copy, or each hit would keep its whole file in memory.
			f.Hits = append(f.Hits, Hit{name, number, strings.Clone(clip(line, start, maxHit))})
		}
	}
}
