package gitmirror_test

import (
	"strings"
	"testing"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/gitmirror"
)

// withWork returns a project with a branch of two check-ins, which upstream has fetched.
func withWork(t *testing.T) *project {
	p := imported(t, `git init -qb main; c a`)
	p.commit("work", "trunk", "w")
	p.commit("work", "work", "x")
	p.export()
	p.git(`git fetch -q "$M" work`)
	return p
}

func TestWorkComesBackOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		landed  bool
		script  string
		commits int
	}{
		"fast-forwarded":      {false, `git merge -q --ff-only FETCH_HEAD`, 0},
		"built upon":          {false, `git merge -q --ff-only FETCH_HEAD; c b`, 1},
		"merged":              {false, `c b; git merge -q --no-edit FETCH_HEAD`, 2},
		"squashed":            {false, `git merge -q --squash FETCH_HEAD; git commit -qm squash`, 1},
		"landed and pulled":   {true, `c b; git pull -q --no-rebase --no-edit "$M" main`, 2},
		"landed and merged":   {true, `git merge -q --no-ff --no-edit FETCH_HEAD; c b`, 2},
		"landed and squashed": {true, `git merge -q --squash FETCH_HEAD; git commit -qm squash; c b`, 2},
		"rewritten":           {false, `git mv a z; git commit -q --amend -m again`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := withWork(t)
			work := p.mirror(`git rev-parse work`)
			if c.landed {
				p.land("work")
				p.export()
			}
			p.git(c.script)
			report := p.update()
			same(t, report.Commits, c.commits)
			same(t, len(report.Diverged), 0)
			p.inStep()
			same(t, p.mirror(`git rev-parse work`), work)

			p.commit("trunk", "trunk", "next")
			same(t, p.mirror(`git rev-parse main^`), p.git(`git rev-parse main`))
		})
	}
}

func TestBothHaveMoved(t *testing.T) {
	t.Parallel()
	p := withWork(t)
	p.land("work")
	trunk := p.tip("trunk")
	same(t, p.update(), gitmirror.Report{Upstream: p.upstream})

	p.git(`c b; git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,sub; git commit -qm sub; git branch work`)
	same(t, p.update().Diverged, []gitmirror.Divergence{{Branch: "trunk", Aside: "upstream/trunk"}, {Branch: "work", Aside: "upstream/work"}})
	same(t, p.tip("trunk"), trunk)
	same(t, p.summary("work"), "work: a w x")
	same(t, p.summary("upstream/trunk"), "upstream/trunk: a b")

	p.land("upstream/trunk")
	p.export()
	same(t, p.git(`git pull -q --ff-only "$M" main; git ls-files | xargs`), "a b sub w x")
}

func TestAFileIsNeverARecord(t *testing.T) {
	t.Parallel()
	p := imported(t, `git init -qb main; c a`)
	first := p.tip("trunk")
	records := map[string][]byte{
		"post": (&artifact.Artifact{Kind: artifact.Forum, Title: "Run", Text: "this", User: "admin", Date: time.Now()}).Encode(),
		"page": (&artifact.Artifact{Kind: artifact.Wiki, Page: "run/x", Text: "this", User: "admin", Date: time.Now()}).Encode(),
		"tag": (&artifact.Artifact{Kind: artifact.Control, User: "admin", Date: time.Now(),
			Tags: []artifact.Tag{{Op: '*', Name: "branch", Target: first, Value: "moved"}}}).Encode(),
	}
	for name, content := range records {
		sh(t, p.upstream, `printf %s "$TEXT" >`+name, "TEXT="+string(content))
	}
	p.git(`c b`)
	if notes := strings.Join(p.update().Notes, ""); !strings.Contains(notes, `"page", "post", "tag"`) {
		t.Errorf("the notes are %q", notes)
	}
	arrivals, _, err := p.Repo.Arrivals(t.Context(), 0)
	check(t, err)
	same(t, len(arrivals), 2)
	_, unaudited, err := p.Unaudited(t.Context(), "", "", 10)
	check(t, err)
	same(t, unaudited, 0)

	a, _ := p.compose("trunk", []string{"trunk"})
	for i := range a.Files {
		a.Files[i].Name += ".moved"
	}
	p.push(a.Encode())
	same(t, p.mirror(`git rev-parse main:post.moved`), p.git(`git rev-parse main:post`))
}
