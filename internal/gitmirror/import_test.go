package gitmirror_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/gitmirror"
)

func TestImportBranchesAndTags(t *testing.T) {
	t.Parallel()
	p := imported(t, `
		git init -qb dev; echo a >a; git add a; git commit -q --allow-empty-message -m ''
		git tag light; git branch behind
		git switch -qc merged; c m; git switch -q dev; c b; git merge -q --no-edit merged; git branch -qd merged
		git tag -am Release v1; git tag of-a-file HEAD:a
		git switch -qc trunk; c t; git switch -qc master; c s
		git switch -q --detach; c d; git tag loose
		git switch -q --orphan pages; export GIT_COMMITTER_DATE=2090-01-01T00:00:00; c p
		git switch -q dev`)
	for name, want := range map[string]string{
		"trunk": "trunk: a b m", "v1": "trunk: a b m", "light": "trunk: a", "behind": "behind: a",
		"git-trunk": "git-trunk: a b m t", "master": "master: a b m s t", "loose": "tagged/loose: a b d m s t", "pages": "pages: p",
	} {
		same(t, p.summary(name), want)
	}
	const refs = `git symbolic-ref HEAD; git for-each-ref refs/heads refs/tags`
	same(t, p.mirror(refs), p.git(refs))
	same(t, p.report.Commits, 8)
	if info := fossiltest.NewDir(t).Run("info", "trunk", "-R", p.Repo.Path); !strings.Contains(info, p.tip("trunk")[:20]) || !strings.Contains(info, "Zoë Ünal") {
		t.Errorf("Fossil's trunk is another, or has lost its author:\n%s", info)
	}
	same(t, p.update(), gitmirror.Report{Upstream: p.upstream})

	p.git(`c e; git tag -f light`)
	p.update()
	same(t, p.summary("light"), "trunk: a b e m")
}

func TestFilesGoBothWays(t *testing.T) {
	t.Parallel()
	p := imported(t, `
		git init -qb main; seq 100 >old; echo x >run; chmod +x run; ln -s run link; printf '\0\377\r\n' >bin; : >empty; echo f >becomes
		mkdir 'a dir'; for name in 'a dir/é ü' '"quoted"' -dash '😀' "$(printf 'tab\there')"; do echo odd >"./$name"; done
		printf 'version https://git-lfs.github.com/spec/v1\n' >large; echo x >.fslckout
		git add .; git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,sub; git commit -qm first; mkdir sub
		git mv old new; git rm -q becomes; mkdir becomes; c becomes/folder`)
	same(t, len(p.report.Notes), 3)
	for _, want := range []string{`Submodules do not come along`, `"sub"`, `LFS`, `"large"`, `".fslckout"`} {
		if notes := strings.Join(p.report.Notes, "\n"); !strings.Contains(notes, want) {
			t.Errorf("want %s in:\n%s", want, notes)
		}
	}
	marks := map[string]string{}
	for _, f := range p.files("trunk") {
		if f.Perm+f.OldName != "" {
			marks[f.Name] = f.Perm + f.OldName
		}
	}
	same(t, marks, map[string]string{"run": "x", "link": "l", "new": "old"})

	work := fossiltest.Checkout(t, p.Repo)
	same(t, sh(t, work.Path, `diff -r -x .git -x ".fslckout*" -x sub -x link . "$UPSTREAM"`, "UPSTREAM="+p.upstream), "")
	sh(t, work.Path, `chmod -x run; chmod +x empty; printf '\1\0' >bin; echo y >'a dir/new é'`)
	work.Run("mv", "--hard", "new", "newer")
	work.Run("rm", "--hard", "large")
	work.Run("add", "a dir/new é")
	work.Run("commit", "-m", "Work", "--branch", "work", "--no-warnings")
	p.export()
	same(t, p.git(`git fetch -q "$M" work; git merge -q --ff-only FETCH_HEAD; git -c core.quotePath=off show --format= -M --name-status --summary`), strings.Join([]string{
		"A\ta dir/new é", "M\tbin", "M\tempty", "D\tlarge", "R100\tnew\tnewer", "M\trun"}, "\n"))
	same(t, p.git(`test -x empty; test ! -x run; test -L link; od -An -tx1 bin`), "01 00")
}

func TestImportLeavesTheSourceAlone(t *testing.T) {
	t.Parallel()
	const sum = `find . -type f | sort | xargs stat -c '%n %h %y %s'`
	dir := t.TempDir()
	before := sh(t, dir, `git init -qb main; c a; c b; echo dirty >a; `+sum)
	must(gitmirror.Import(t.Context(), gitmirror.Source{Location: dir}, 1, filepath.Join(t.TempDir(), "p.fossil"), "admin", quiet))
	same(t, sh(t, dir, sum), before)
}

func TestRecentHistory(t *testing.T) {
	t.Parallel()
	p := importedTo(t, 2, `git init -qb main; c a; git tag old; c b; c c; git tag -am new new; c d`)
	same(t, p.report.Commits, 2)
	same(t, p.mirror(`git tag`), "new")
	p.commit("work", "trunk", "w")
	p.export()
	p.git(`git fetch -q "$M" work; c e; git merge -q --no-edit FETCH_HEAD; test ! -e .git/shallow`)
	same(t, p.update().Commits, 2)
	p.inStep()
}

func TestEmptyUpstream(t *testing.T) {
	t.Parallel()
	p := imported(t, `git init -qb main`)
	same(t, p.summary("trunk"), "trunk:")
	p.git(`c a`)
	p.update()
	p.inStep()
}

func TestHostSettingsDoNotMatter(t *testing.T) {
	home := t.TempDir()
	sh(t, home, `mkdir hooks; printf '#!/bin/sh\nexit 1\n' >hooks/reference-transaction; chmod +x hooks/*
		printf '[core]\nhooksPath=%s/hooks\n[log]\nshowSignature=true\n[diff]\nrenames=copies\n[url "/nowhere"]\ninsteadOf=/\n' "$PWD" >.gitconfig`)
	t.Setenv("HOME", home)
	t.Setenv("GIT_DIR", home)
	t.Setenv("GIT_OBJECT_DIRECTORY", home)
	imported(t, `git init -qb main; c a; c b`).inStep()
	same(t, len(must(os.ReadDir(home))), 2)
}

func TestParseSource(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"../b/.git":                        "/b/.git b",
		"file:///x/y.git":                  "/x/y.git y",
		"git@example.org:y.git":            "git@example.org:y.git y",
		"ssh://git@example.org/x/y":        "ssh://git@example.org/x/y y",
		"https://me:s3cret@example.org/y/": "https://example.org/y/ y",
	} {
		source := must(gitmirror.ParseSource(text, "/a"))
		same(t, source.String()+" "+source.Name(), want)
	}
	for _, text := range []string{
		"--upload-pack=s3cret", "ext::s3cret", "ftp://s3cret@example.org/y", "https://example.org/y?token=s3cret", "me:s3cret@example.org:y",
		"https://me:s3/cret@example.org/y", "https://s3cret/x@example.org/y", "ssh://me:s3cret@example.org/y", "https://me:s3cret%0A@example.org/y",
	} {
		if _, err := gitmirror.ParseSource(text, "/a"); err == nil || strings.Contains(err.Error(), "s3") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
