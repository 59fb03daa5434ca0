package gitmirror_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/gitmirror"
	"ocx/internal/record"
)

func TestNamesCannotHarmTheMirror(t *testing.T) {
	t.Parallel()
	p := imported(t, `git init -qb main; c a; git tag v1; git branch team`)
	original := p.git(`git rev-parse main`)
	branches := []string{"main", "MAIN", "main/x", "v1", "team/x", "w", "w/x", "a b", "a..b", "x.lock", "-x", "HEAD", "new\nline", "../up", strings.Repeat("é", 300)}
	for _, branch := range branches {
		p.commit(branch, "trunk", "w")
	}
	a, contents := p.compose("files", []string{"trunk"},
		".git/config", "d/.GIT/hooks/x", "GIT~1/x", ".git. /x", ".g\u200cit/x", `.git\x`, "both", "both.c", "both/x", "line\nbreak", `"q\`, ".gitmodules", ".gitignore")
	for i, f := range a.Files {
		if f.Name == ".gitmodules" {
			a.Files[i].Perm = "l"
		}
	}
	a.Tags = append(a.Tags, artifact.Tag{Op: '+', Name: "sym-main", Target: "*"}, artifact.Tag{Op: '+', Name: "sym-v1", Target: "*"}, artifact.Tag{Op: '+', Name: "sym-v2", Target: "*"})
	p.push(append(contents, a.Encode())...)

	same(t, p.mirror(`git rev-parse main v1 team | uniq`), original)
	same(t, p.mirror(`git rev-parse v2`), p.mirror(`git rev-parse files`))
	same(t, strings.Count(p.mirror(`git branch`), "\n")+1, len(branches)+3)
	same(t, p.git(`git -c transfer.fsckObjects=true clone -q -b files "file://$M" clone; cd clone; git ls-files -z | tr '\0' '|'`),
		"\"q\\|.gitignore|a|both.c|both/x|line\nbreak|")
}

func TestPrivateStaysAndExportsRepeat(t *testing.T) {
	t.Parallel()
	repo := fossiltest.New(t)
	work := fossiltest.Checkout(t, repo)
	work.Commit(map[string]string{"open": "open"})
	private := work.Commit(map[string]string{"open": "the secret"}, "--private")
	p := &project{t: t, Record: must(record.Open(t.Context(), repo.Path))}
	defer p.Close()
	a, _ := p.compose("child", []string{"trunk"})
	a.Parents = append(a.Parents, private)
	p.push(a.Encode())
	same(t, must(gitmirror.Awaiting(t.Context(), repo)), 3)
	same(t, gitmirror.Exists(repo), false)

	same(t, p.mirror(`git branch --format='%(refname:short)' | xargs`), "child main")
	if all := p.mirror(`git cat-file --batch-all-objects --batch`); strings.Contains(all, "secret") {
		t.Errorf("the mirror holds a private file:\n%s", all)
	}
	refs := p.mirror(`git for-each-ref refs/heads`)
	check(t, os.RemoveAll(filepath.Dir(gitmirror.Dir(repo))))
	same(t, p.mirror(`git for-each-ref refs/heads`), refs)
}

func TestACheckinWaitsForItsFiles(t *testing.T) {
	t.Parallel()
	p := imported(t, `git init -qb main; c a`)
	a, contents := p.compose("late", []string{"trunk"}, "late")
	p.push(a.Encode())
	p.commit("other", "trunk", "b")
	same(t, p.export(), gitmirror.Exported{Commits: 1, Waiting: []string{p.tip("late")}})
	p.push(contents...)
	same(t, p.mirror(`git show late:late`), "late")
}

// Each force-push upstream leaves objects that no ref leads to, and the mirror keeps them for good. If a
// repack made each a file of its own, git would soon find too many at every export, and never get rid of them.
func TestUnreachableObjectsArePacked(t *testing.T) {
	t.Parallel()
	p := imported(t, `git init -qb main; c a`)
	var major, minor int
	must(fmt.Sscanf(p.git(`git version`), "git version %d.%d", &major, &minor))
	if major == 2 && minor < 37 {
		t.Skip("git packs unreachable objects from 2.37 on")
	}
	// Git repacks everything once there are more than 50 packs.
	object := p.mirror(`for n in $(seq 51); do echo $n | git hash-object -w --stdin | git pack-objects -q objects/pack/pack >/dev/null; done
		git prune-packed; echo 51 | git hash-object --stdin`)
	p.commit("work", "trunk", "b")
	same(t, p.mirror(`git count-objects -v | grep -E '^(count|packs):'`), "count: 0\npacks: 2")
	same(t, p.mirror(`git cat-file blob `+object), "51")
}
