package workspace

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"ocx/internal/client"
	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
)

// A testNode plans runs. Unless changed, each has one cache, at /cache.
type testNode struct {
	*testing.T
	dir  root.Dir
	runs int
}

func newNode(t *testing.T) *testNode {
	n := &testNode{T: t, dir: root.Dir(t.TempDir())}
	n.must(n.dir.Make())
	return n
}

func (n *testNode) must(errs ...error) {
	n.Helper()
	if err := errors.Join(errs...); err != nil {
		n.Fatal(err)
	}
}

func (n *testNode) plan(change func(*protocol.Grant)) *Workspace {
	n.Helper()
	n.runs++
	server, err := client.New(client.Credentials{Server: "http://127.0.0.1"}) // never called
	n.must(err)
	site := Site{Root: n.dir, Client: server, Waiting: func(string) {}, Log: slog.New(slog.DiscardHandler)}
	site.Run, site.Release, site.Settings.HostUID = strings.Repeat(string(rune('0'+n.runs)), 64), n.TempDir(), 4242
	site.Folder = runstate.For(n.dir, site.Run)
	n.must(os.MkdirAll(string(site.Folder), 0o700))
	grant := protocol.Grant{Node: "node", Project: strings.Repeat("a", 40), CacheKey: "page run/build"}
	grant.Run.Sandbox = &protocol.Sandbox{}
	grant.Run.Workspace = []protocol.Step{{Step: protocol.StepCache, Name: "c", At: "/cache", Shared: true}}
	change(&grant)
	w, err := Plan(site, grant)
	n.must(err)
	n.Cleanup(w.ReleaseCaches)
	return w
}

// folder builds a workspace, and returns the folder that its sandbox would show as the cache.
func (n *testNode) folder(w *Workspace) string {
	n.Helper()
	n.must(w.Build(n.Context(), "", nil))
	spec, _, err := w.View()
	n.must(err)
	for _, bind := range spec.Binds {
		if bind.Target == "/cache" {
			return bind.Source
		}
	}
	n.Fatal("the sandbox has no cache")
	return ""
}

func TestCachesAreApart(t *testing.T) {
	n := newNode(t)
	first := n.folder(n.plan(func(*protocol.Grant) {}))
	if other := n.folder(n.plan(func(g *protocol.Grant) { g.ProcessUser = "run-2" })); other != first {
		t.Errorf("another run of the pattern got %s, not %s", other, first)
	}
	for what, change := range map[string]func(*protocol.Grant){
		"node":       func(g *protocol.Grant) { g.Node = "other" },
		"project":    func(g *protocol.Grant) { g.Project = strings.Repeat("b", 40) },
		"key":        func(g *protocol.Grant) { g.CacheKey = "sender admin" },
		"named user": func(g *protocol.Grant) { g.Run.Process.User = "builder" },
	} {
		if n.folder(n.plan(change)) == first {
			t.Errorf("another %s got the same cache", what)
		}
	}
}

func TestThrowawayCache(t *testing.T) {
	n := newNode(t)
	kept, outside := n.folder(n.plan(func(*protocol.Grant) {})), t.TempDir()
	n.must(os.Mkdir(kept+"/dir", 0o755), os.WriteFile(kept+"/dir/program", []byte("kept"), 0o755),
		os.Symlink(outside, kept+"/link"), syscall.Mkfifo(kept+"/fifo", 0o600))

	w := n.plan(func(g *protocol.Grant) { g.ThrowawayCaches = true })
	copied := n.folder(w)
	original, _ := os.Stat(kept + "/dir/program")
	if info, err := os.Stat(copied + "/dir/program"); err != nil || info.Mode() != original.Mode() || info.Size() != 4 || !info.ModTime().Equal(original.ModTime()) {
		t.Errorf("the copy of a file is %v, %v", info, err)
	}
	if target, err := os.Readlink(copied + "/link"); target != outside {
		t.Errorf("the copy of a link leads to %q: %v", target, err)
	}
	n.must(os.WriteFile(copied+"/dir/program", []byte("spoiled"), 0o755))
	if text, err := os.ReadFile(n.folder(w) + "/dir/program"); string(text) != "spoiled" {
		t.Errorf("a resumed run found %q in its copy: %v", text, err)
	}

	w.ReleaseCaches()
	w.Finish(t.Context())
	if _, err := os.Lstat(filepath.Dir(copied)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the copy is still there: %v", err)
	}
	if text, err := os.ReadFile(kept + "/dir/program"); string(text) != "kept" {
		t.Errorf("the cache itself holds %q: %v", text, err)
	}
}

func TestCacheRefusals(t *testing.T) {
	n := newNode(t)
	second := func(name, at string) func(*protocol.Grant) {
		return func(g *protocol.Grant) {
			g.Run.Workspace = append(g.Run.Workspace, protocol.Step{Step: protocol.StepCache, Name: name, At: at})
		}
	}
	for want, change := range map[string]func(*protocol.Grant){
		"only a sandbox":        func(g *protocol.Grant) { g.Run.Sandbox = nil },
		"two cache steps":       second("c", "/other"),
		"overlaps /cache/inner": second("inner", "/cache/inner"),
		"overlaps /cache,":      second("twin", "/cache"),
	} {
		w := n.plan(change)
		err := w.Build(t.Context(), "", nil)
		if err == nil {
			_, _, err = w.View()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
