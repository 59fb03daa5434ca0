package workspace

import (
	"os"
	"os/exec"
	"path/filepath"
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

func TestOnlyWhatFossilGeneratesIsNoWork(t *testing.T) {
	dir := t.TempDir()
	tree := newTree(runstate.Workspace{Path: dir, Checkout: "."}, nil, map[string][]string{"manifest": {"u"}})
	put(t, dir, "manifest.uuid", "")
	if err := tree.findNew(t.Context()); err != nil {
		t.Errorf("Fossil's own file: %v", err)
	}
	put(t, dir, "manifest", "")
	if tree.findNew(t.Context()) == nil {
		t.Error("a new file named manifest would be removed with the workspace")
	}
}
