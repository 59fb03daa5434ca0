package patterns

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ocx/internal/fossil/fossiltest"
)

func TestTheAgentsFossilMergesText(t *testing.T) {
	tree := fossiltest.Checkout(t, fossiltest.New(t))
	tree.Run("settings", "binary-glob", "*") // as in a run's clone
	const between = "\n1\n2\n3\n4\n5\n"
	tree.Commit(map[string]string{"f": "a" + between + "b\n"})
	tree.Commit(map[string]string{"f": "theirs" + between + "b\n"})
	tree.Run("update", "prev")
	tree.Commit(map[string]string{"f": "a" + between + "ours\n"}, "--branch", "work")

	pages, err := Shipped()
	if err != nil {
		t.Fatal(err)
	}
	scripts := map[string]string{} // a pattern's name, by its script: most share one
	for name, pattern := range parsed(t) {
		if !strings.Contains(pages[name], "fossil merge") {
			continue
		}
		var script []string
		for _, step := range pattern.Workspace {
			if i := slices.Index(step.Command, "$$workspace$$/bin/fossil"); i >= 0 {
				script = step.Command[i+1:]
			}
		}
		scripts[strings.Join(script, "\n")] = name
	}
	if len(scripts) == 0 {
		t.Fatal("no pattern tells its agent how to merge")
	}
	for script, name := range scripts {
		bin := t.TempDir()
		if err := os.WriteFile(filepath.Join(bin, "fossil"), []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
		merge := exec.CommandContext(t.Context(), "sh", "-ec", `for own in "" "--binary none"; do fossil merge trunk $own >&2; cat f; fossil revert >&2; done`)
		merge.Stderr = t.Output()
		merge.Dir, merge.Env = tree.Path, []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + bin, "USER=" + tree.User}
		if got, err := merge.Output(); err != nil || string(got) != strings.Repeat("theirs"+between+"ours\n", 2) {
			t.Errorf("%s merges to %q: %v", name, got, err)
		}
	}
}
