//go:build long || agents

package e2e

import (
	"slices"
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

// askedAt waits for a question in a run's thread, and returns the first.
func askedAt(t *testing.T, p *ocxtest.Project, run string) (question ocxtest.Post) {
	t.Helper()
	ocxtest.WaitFor(t, "a question", func() bool {
		posts := p.Posts(run)
		i := slices.IndexFunc(posts, func(p ocxtest.Post) bool { return p.Kind() == protocol.KindQuestion })
		if i >= 0 {
			question = posts[i]
		}
		return i >= 0
	})
	return question
}
