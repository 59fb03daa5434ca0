package fossil_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
)

// gitRepo runs a shell script in a new folder. In it, "c NAME" commits a file of that name.
func gitRepo(t *testing.T, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `c() { echo "$1" >"$1"; git add .; git commit -qm "$1"; }; `+script)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Ann", "GIT_AUTHOR_EMAIL=ann@example.org", "GIT_COMMITTER_NAME=Ann", "GIT_COMMITTER_EMAIL=ann@example.org",
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return cmd.Dir
}

func importGit(t *testing.T, source string) (repo *fossil.Repo, marks func(name string) string) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "new.fossil")
	check(t, fossil.ImportGit(t.Context(), source, path, "admin", filepath.Join(dir, "marks")))
	return fossiltest.Open(t, path), func(name string) string {
		return string(must(os.ReadFile(filepath.Join(dir, "marks", name))))
	}
}

// summary returns the branch of a check-in and the names of its files.
func summary(t *testing.T, repo *fossil.Repo, name string) string {
	t.Helper()
	hash := must(repo.Checkin(t.Context(), name))
	text := must(repo.Branch(t.Context(), hash)) + ":"
	for _, f := range must(repo.Files(t.Context(), hash)) {
		text += " " + f.Name
	}
	return text
}

func TestImportGit(t *testing.T) {
	t.Parallel()
	const stream = "commit refs/heads/dev\nmark :1\noriginal-oid 1\ndata 3\n"
	repo, marks := importGit(t, gitRepo(t, `
		git init -qb dev; printf '`+stream+`' >a; git add a; git commit -q --allow-empty-message -m ''
		git tag light; git branch behind
		git switch -qc merged; c m; git switch -q dev; c b; git merge -q --no-edit merged; git branch -qd merged
		git tag -am Release v1
		git switch -qc trunk; c t; git switch -qc master; c s
		git switch -q --detach; c d; git tag loose
		git switch -q --orphan pages; export GIT_COMMITTER_DATE=2090-01-01T00:00:00; c p
		git switch -q dev`))

	for name, want := range map[string]string{
		"trunk": "trunk: a b m", "v1": "trunk: a b m", "light": "trunk: a", "behind": "trunk: a",
		"git-trunk": "git-trunk: a b m t", "master": "master: a b m s t", "loose": "tagged/loose: a b d m s t", "pages": "pages: p",
	} {
		same(t, summary(t, repo, name), want)
	}
	same(t, string(must(repo.Content(t.Context(), artifact.Hash([]byte(stream))))), stream)
	same(t, len(must(repo.Users(t.Context()))), 1)
	same(t, marks(fossil.GitBranchFile), "dev\n")
	same(t, strings.Count(marks(fossil.GitMarksFile), "\n"), 8)
	same(t, strings.Count(marks(fossil.FossilMarksFile), "\n"), 8)
	if info := fossiltest.NewDir(t).Run("info", "trunk", "-R", repo.Path); strings.Contains(info, "pages") {
		t.Errorf("Fossil takes another history for trunk:\n%s", info)
	}
	check(t, repo.Tune(t.Context()))
	same(t, must(repo.Arrival(t.Context(), push(t, repo, post("Hello.")))).Sender, "admin")
}

func TestImportGitBareAndEmpty(t *testing.T) {
	t.Parallel()
	repo, marks := importGit(t, gitRepo(t, `git init -qb main; c a; git init -q --bare -b master bare; git push -q bare main`)+"/bare")
	same(t, summary(t, repo, "trunk"), "trunk: a")
	same(t, marks(fossil.GitBranchFile), "main\n")

	repo, marks = importGit(t, gitRepo(t, `git init -qb main`))
	same(t, summary(t, repo, "trunk"), "trunk:")
	same(t, marks(fossil.GitBranchFile), "main\n")
}

func TestImportGitFailsCleanly(t *testing.T) {
	t.Parallel()
	for want, source := range map[string]string{
		"top folder":      gitRepo(t, `git init -q; c a; mkdir sub`) + "/sub",
		"git switch":      gitRepo(t, `git init -q; c a; git branch other; git switch -q --detach`),
		"git fast-export": gitRepo(t, `git init -q; c a; c b; rm -f .git/objects/$(git rev-parse HEAD:b | sed 's|..|&/|')`),
	} {
		dir := t.TempDir()
		failsWith(t, fossil.ImportGit(t.Context(), source, filepath.Join(dir, "new.fossil"), "admin", filepath.Join(dir, "marks")), want)
		same(t, len(must(os.ReadDir(dir))), 0)
	}
}
