package protocol

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// ToolPath is where the tools and their pages are, under a project's URL.
const ToolPath = "/ext/ocx2-cgi"

// RunURL returns the address of a run's page, in the project at base.
func RunURL(base, run string) string { return base + ToolPath + "/status?run=" + run }

// Short returns as much of a hash as people need.
func Short(hash string) string { return hash[:min(len(hash), 10)] }

// Prefix returns the hash, or the start of one, that a person gave: by itself, or in a URL.
func Prefix(name string) (string, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	words := []string{name}
	if u, err := url.Parse(name); err == nil && u.Host != "" {
		words = append(strings.Split(u.Path, "/"), u.Query().Get("name"), u.Query().Get("run"))
	}
	for _, word := range slices.Backward(words) {
		if len(word) >= 4 && len(word) <= 64 && strings.Trim(word, "0123456789abcdef") == "" {
			return word, nil
		}
	}
	return "", fmt.Errorf("%.80q is no hash; give at least its first 4 digits, or a URL that holds it", name)
}
