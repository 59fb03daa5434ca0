// Package shipped holds the rules and skills that come with OCX.
package shipped

import (
	"embed"
	"io/fs"
	"path"
	"strings"
)

//go:embed rules skills
var files embed.FS

// Rules returns the text of each rule, by its name.
func Rules() map[string]string {
	rules := map[string]string{}
	for name, text := range under("rules") {
		rules[strings.TrimSuffix(name, path.Ext(name))] = text
	}
	return rules
}

// Skills returns the text of each skill's files, by paths such as grooming/SKILL.md.
func Skills() map[string]string { return under("skills") }

func under(folder string) map[string]string {
	texts := map[string]string{}
	// What is compiled in cannot fail to be read.
	_ = fs.WalkDir(files, folder, func(name string, _ fs.DirEntry, _ error) error {
		if data, err := files.ReadFile(name); err == nil {
			texts[strings.TrimPrefix(name, folder+"/")] = string(data)
		}
		return nil
	})
	return texts
}
