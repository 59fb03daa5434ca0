package gitmirror

import (
	"fmt"
	"strings"

	"ocx/internal/tool"
)

// Show adds the report to a page.
func (r Report) Show(p *tool.Page) {
	switch {
	case r.Commits > 0:
		p.Good("Imported %s from %s.", Count(r.Commits, "commit"), r.Upstream)
	case len(r.Moved)+len(r.Diverged) == 0:
		p.Good("%s has nothing new.", r.Upstream)
	}
	if n := len(r.Moved); n > maxNamed {
		p.Field("moved", fmt.Sprintf("%d branches", n))
	} else if n > 0 {
		p.Field("moved", strings.Join(r.Moved, ", "))
	}
	for _, note := range r.Notes {
		p.Line("%s", note)
	}
	for _, d := range r.Diverged {
		d.Show(p)
	}
}

// Show says what has happened, and what to do.
func (d Divergence) Show(p *tool.Page) {
	p.Bad("%s has moved both here and upstream, so it was left as it is. Upstream's commits are on the branch %s.", d.Branch, d.Aside)
	p.Next(d.Fix(), "merge them")
}

// Count writes a number of things.
func Count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprintf("%d %s", n, thing)
}
