// Package patterns holds the patterns that OCX ships: each Markdown file here is the page run/NAME.
package patterns

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed *.md
var files embed.FS

// Shipped returns the text of each shipped pattern, by the name of its page.
func Shipped() (map[string]string, error) {
	entries, err := fs.ReadDir(files, ".")
	if err != nil {
		return nil, err
	}
	pages := map[string]string{}
	for _, e := range entries {
		text, err := files.ReadFile(e.Name())
		if err != nil {
			return nil, err
		}
		pages["run/"+strings.TrimSuffix(e.Name(), ".md")] = string(text)
	}
	return pages, nil
}
