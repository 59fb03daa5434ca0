//go:build linux

package workspace

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/protocol"
	"ocx/internal/runstate"
	"ocx/internal/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

// planCheckout makes a copy of repo the node's clone, and plans a run with a checkout of it in "tree".
func (n *testNode) planCheckout(repo *fossil.Repo, checkin string) *Workspace {
	n.Helper()
	base := filepath.Join(n.dir.Clones(), repo.ProjectCode())
	n.must(os.MkdirAll(n.dir.Clones(), 0o700), repo.CopyTo(n.Context(), base+".fossil"), runstate.File[string](base+".json").Jot(checkin))
	return n.plan(func(g *protocol.Grant) {
		g.Project, g.Code, g.ProcessUser, g.Checkins = repo.ProjectCode(), checkin, "run", map[string]string{"trunk": checkin}
		g.Run.Workspace = []protocol.Step{{Step: protocol.StepClone, Into: "clone"}, {Step: protocol.StepCheckout, Into: "tree"}}
	})
}

// describe returns the kind and content of all that lies in a checkout, but for Fossil's database.
func (n *testNode) describe(top string) map[string]string {
	found := map[string]string{}
	n.must(fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		n.must(err)
		info, err := entry.Info()
		content, _ := os.ReadFile(filepath.Join(top, name))
		target, _ := os.Readlink(filepath.Join(top, name))
		found[name] = fmt.Sprintf("%v %s %s", info.Mode()&(fs.ModeType|0o100), target, content)
		return err
	}))
	delete(found, checkoutFile)
	return found
}

func TestCheckoutIsWhatFossilWouldMake(t *testing.T) {
	t.Parallel()
	n, repo := newNode(t), fossiltest.New(t)
	n.must(repo.SetConfig(t.Context(), map[string]string{"allow-symlinks": "1"}))
	author := fossiltest.Checkout(t, repo)
	author.Write("src/tool", "echo ran")
	n.must(os.Chmod(filepath.Join(author.Path, "src/tool"), 0o755), os.Symlink("src/tool", filepath.Join(author.Path, "link")))
	files := map[string]string{
		".fossil-settings/manifest": "u", ".fossil-settings/empty-dirs": "bare\nsrc/9/bare", "manifest": "the project's own", "empty": "",
	}
	for i := range 200 {
		files[fmt.Sprintf("src/%d/%d", i%10, i)] = fmt.Sprintln(i)
	}
	w := n.planCheckout(repo, author.Commit(files))
	n.must(w.Build(t.Context(), "http://127.0.0.1", nil))

	want := n.describe(fossiltest.Checkout(t, repo).Path)
	if want["manifest.uuid"] == "" || want["src/9/bare"] == "" {
		t.Fatal("Fossil did not follow the check-in's settings")
	}
	if diff := cmp.Diff(want, n.describe(filepath.Join(w.record.Path, "tree"))); diff != "" {
		t.Errorf("Fossil's checkout (-) and ours (+) differ:\n%s", diff)
	}
	_, err := w.look(t.Context(), w.record) // Fossil finds no change in it.
	n.must(err)
}

func TestCheckoutRefusesRottenContent(t *testing.T) {
	t.Parallel()
	n, repo := newNode(t), fossiltest.New(t)
	author := fossiltest.Checkout(t, repo)
	checkin := author.Commit(map[string]string{"a": "first", "b": "sound"})
	author.Run("sql", "UPDATE blob SET content = compress('rotten') WHERE uuid = '"+artifact.Hash([]byte("sound"))+"'")
	w := n.planCheckout(repo, checkin)
	if err := w.Build(t.Context(), "http://127.0.0.1", nil); err == nil || !strings.Contains(err.Error(), "does not match its hash") {
		t.Errorf("got %v", err)
	}
}
