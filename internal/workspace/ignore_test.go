package workspace

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/runstate"
)

func put(t *testing.T, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestGitignoreAgreesWithGit(t *testing.T) {
	ignores := map[string]string{
		".gitignore": "\uFEFF*.o\r\n# c.txt\n\n/top\nbuild/\n!build/in\ndoc/*.html\n**/logs/**\na/**/z\n*.log\n!keep.log\n" +
			"[!a-c]x\nsp\\ \ntrail  \n\\#hash\né?\nbad[\n",
		"sub/.gitignore": "!mine.o\n/here\n",
	}
	names := []string{
		"a.o", "sub/b.o", "sub/mine.o", "mine.o", "c.txt", "top", "sub/top", "build/in", "sub/build/x", "other/build",
		"doc/a.html", "doc/deep/a.html", "x/logs/y/z", "logs", "a/z", "a/b/c/z", "az", "keep.log", "sub/any.log",
		"dx", "ax", "sp ", "sp", "trail", "#hash", "éa", "sub/here", "sub/deep/here", "here", "new\nline.o",
	}
	dir := t.TempDir()
	git := func(args ...string) error {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + dir}
		return cmd.Run()
	}
	for name, text := range ignores {
		put(t, dir, name, text)
	}
	for _, name := range names {
		put(t, dir, name, "")
	}
	if err := git("init", "-q"); err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		tree := newTree(runstate.Workspace{Path: dir, Checkout: "."}, append([]string{".gitignore", "sub/.gitignore"}, names...),
			map[string][]string{"ignore-glob": {".git"}})
		delete(tree.known, name)
		if err, ignored := tree.findNew(t.Context()), git("check-ignore", "-q", name) == nil; ignored != (err == nil) {
			t.Errorf("%q: Git ignores it: %v; we say: %v", name, ignored, err)
		}
	}
}

func TestFossilGlobs(t *testing.T) {
	globs := fossilGlobs("*.o, 'two words'\r\n# a.txt\r\nbuild/*,\"x,y\" [a-c]?")
	for name, want := range map[string]bool{
		"a.o": true, "deep/a.o": true, "two words": true, "two": false, "a.txt": false,
		"build/a/b": true, "sub/build/a": false, "x,y": true, "bz": true, "dz": false,
	} {
		if got := globs.cover(name, false); got != want {
			t.Errorf("%q is covered: %v", name, got)
		}
	}
}

func TestNoRuleTakesLong(t *testing.T) {
	if gitignore(".", strings.Repeat("**/a*", 40)+"b").cover(strings.Repeat("aaaa/", 200)+"c", false) {
		t.Error("a name that ends in c matches a rule that ends in b")
	}
}
