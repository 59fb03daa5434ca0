package fossil

import (
	"slices"
	"strings"
)

// IsOn reports whether Fossil takes a setting's value for yes.
func IsOn(value string) bool {
	return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(value))
}

// Generated returns the files that Fossil writes at the top of a checkout, given its setting "manifest":
// on, off, or a letter for each file. Any other file of such a name is the project's own.
func Generated(manifest string) (names []string) {
	letters := ""
	for line := range strings.Lines(manifest) {
		if !strings.HasPrefix(line, "#") {
			letters += strings.TrimSpace(line)
		}
	}
	if IsOn(letters) {
		letters = "ru"
	}
	for _, letter := range letters { // No word for off holds one of these.
		switch letter {
		case 'r':
			names = append(names, "manifest")
		case 'u':
			names = append(names, "manifest.uuid")
		case 't':
			names = append(names, "manifest.tags")
		}
	}
	return names
}
