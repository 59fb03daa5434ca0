package gitmirror_test

import (
	"testing"

	"ocx/internal/fossil"
	"ocx/internal/gitmirror"
)

func TestTheLockFilesOfADeadGitAreRemoved(t *testing.T) {
	t.Parallel()
	p := imported(t, `git init -qb main; c a`)
	p.git(`c b; touch "$M/refs/upstream/heads/main.lock"`)
	if _, err := gitmirror.Update(t.Context(), p.Record, gitmirror.Source{}, quiet); err == nil {
		t.Fatal("the update took a lock that a living git may hold")
	}
	p.git(`touch -t 200001010000 "$M/refs/upstream/heads/main.lock"`)
	same(t, p.update().Commits, 1)

	p.git(`touch -t 200001010000 "$M/refs/heads/main.lock" "$M/HEAD.lock"`)
	p.commit(fossil.Trunk, fossil.Trunk, "c")
	same(t, p.mirror(`git ls-tree --name-only main`), "a\nb\nc")
}
