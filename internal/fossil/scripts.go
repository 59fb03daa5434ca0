package fossil

import (
	"context"
	"slices"
	"strings"
)

// Fossil serves committed and shared files as pages of the site, and its default policy lets a page load
// scripts from the site. So whoever can commit could act as anyone who opens such a page. The policy is
// kept in the repository, and so holds under any Fossil that serves the file, `fossil ui` too.
const (
	policySetting = "default-csp"
	fossilsPolicy = "default-src 'self' data:; script-src 'self' 'nonce-$nonce'; style-src 'self' 'unsafe-inline'; img-src * data:"
	nonceSource   = "'nonce-$nonce'" // Fossil makes one for each page, and gives it to its own scripts
)

// barCommittedScripts narrows the repository's content security policy, if it has to.
func (r *Repo) barCommittedScripts(ctx context.Context) error {
	policy, err := r.Config(ctx, policySetting)
	if err != nil {
		return err
	}
	narrowed := withoutCommittedScripts(policy)
	if narrowed == policy {
		return nil
	}
	return r.SetConfig(ctx, map[string]string{policySetting: narrowed})
}

// withoutCommittedScripts returns policy, less the sources of scripts that a committed page could use.
// The hosts and paths that an admin has named stay.
func withoutCommittedScripts(policy string) string {
	if strings.TrimSpace(policy) == "" {
		policy = fossilsPolicy
	}
	var directives [][]string // each a name, and then its sources
	for text := range strings.SplitSeq(policy, ";") {
		if words := strings.Fields(text); len(words) > 0 {
			words[0] = strings.ToLower(words[0])
			directives = append(directives, words)
		}
	}
	find := func(name string) []string {
		for _, d := range directives {
			if d[0] == name {
				return d
			}
		}
		return nil
	}
	if find("script-src") == nil {
		scripts := []string{"script-src"}
		if fallback := find("default-src"); fallback != nil {
			scripts = append(scripts, fallback[1:]...)
		}
		directives = append(directives, scripts)
	}
	// Fossil's Pikchr editor starts a worker, which can carry no nonce. Only a script can start one.
	if find("worker-src") == nil {
		directives = append(directives, []string{"worker-src", "'self'"})
	}
	var texts []string
	for _, d := range directives {
		if strings.HasPrefix(d[0], "script-src") {
			d = slices.DeleteFunc(d, admitsCommittedScripts)
			if !slices.Contains(d, nonceSource) && !slices.Contains(d, "'none'") {
				d = append(d, nonceSource)
			}
		}
		texts = append(texts, strings.Join(d, " "))
	}
	return strings.Join(texts, "; ")
}

func admitsCommittedScripts(source string) bool {
	source = strings.ToLower(source)
	wholeScheme := strings.HasSuffix(source, ":") // such as data: or https:
	anyHost := strings.HasSuffix(source, "*")
	return source == "'self'" || source == "'unsafe-inline'" || wholeScheme || anyHost
}
