package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox/proc"
)

// awaitGo is a script that goes on once the test has called release.
const awaitGo = `until [ -e ~/go ]; do sleep 0.05; done; `

// A node is a project as the tests of its node see it.
type node struct {
	*ocxtest.Project
	t    *testing.T
	root string
}

// upNode starts a project whose node has these settings.
func upNode(t *testing.T, settings string) node {
	t.Helper()
	p := ocxtest.New(t)
	p.Write("root/settings/node.json", settings)
	p.Start()
	return node{p, t, p.Root}
}

// another returns a node of the same project with its own root and the login "other", and the command
// that starts its daemon.
func (n node) another(env ...string) (other node, start func() *exec.Cmd) {
	other = node{n.Project, n.t, filepath.Join(n.Home, "other")}
	credentials := n.AddUser("other", "goN")
	return other, func() *exec.Cmd {
		cmd := n.Command("--json", "daemon", credentials, "--root", other.root)
		cmd.Env = append(cmd.Env, env...)
		n.Serve(cmd, new(any))
		return cmd
	}
}

func (n node) dir() root.Dir { return root.Dir(n.root) }

func (n node) folder(run string) runstate.Folder { return runstate.For(n.dir(), run) }

// path returns a path in a run's workspace.
func (n node) path(run string, name ...string) string {
	return filepath.Join(n.root, "workspaces", "tests", run, filepath.Join(name...))
}

// read returns a file of a run's workspace, or "".
func (n node) read(run, name string) string {
	data, _ := os.ReadFile(n.path(run, name))
	return string(data)
}

// await waits until a file of a run's workspace holds part.
func (n node) await(run, name, part string) {
	n.t.Helper()
	ocxtest.WaitFor(n.t, fmt.Sprintf("%q in %s", part, name), func() bool { return strings.Contains(n.read(run, name), part) })
}

func (n node) release(run string) {
	n.t.Helper()
	ocxtest.WaitFor(n.t, "the workspace", func() bool { return os.WriteFile(n.path(run, "go"), nil, 0o644) == nil })
}

func (n node) awaitRemoval(run string) {
	n.t.Helper()
	ocxtest.WaitFor(n.t, "the workspace to go", func() bool { return !n.folder(run).Workspace().Exists() })
	if _, err := os.Lstat(n.path(run)); err == nil {
		n.t.Error("the workspace is still there")
	}
}

// signal waits for a run's watcher, and signals it.
func (n node) signal(run string, signal syscall.Signal) {
	n.t.Helper()
	var watcher *proc.Handle
	ocxtest.WaitFor(n.t, "a watcher", func() bool {
		watcher, _ = n.folder(run).LiveWatcher()
		return watcher != nil
	})
	defer watcher.Close()
	ocxtest.Must(n.t, watcher.Signal(signal))
}

// ends waits for a run's nth `ended`, which must have that summary.
func (n node) ends(run string, nth int, summary string) (protocol.Ended, protocol.Output) {
	n.t.Helper()
	post := n.Nth(run, protocol.KindEnded, nth)
	if got := post.Ended.Summary(); !strings.HasPrefix(got, summary) {
		log, _ := os.ReadFile(n.folder(run).WatcherLog())
		n.t.Fatalf("want a run that ended %q, got:\n%.3000s\nits watcher said:\n%s", summary, post.Text, log)
	}
	return *post.Ended, protocol.OutputIn(post.Words)
}

// counts checks how many `started` and `ended` a run has.
func (n node) counts(run string, started, ended int) {
	n.t.Helper()
	if s, e := len(n.Reports(run, protocol.KindStarted)), len(n.Reports(run, protocol.KindEnded)); s != started || e != ended {
		n.t.Errorf("the run has %d started and %d ended, want %d and %d", s, e, started, ended)
	}
}

// standing returns a run's state, or while it runs its activity, and its last delivery.
func (n node) standing(run string) (standing, delivery string) {
	n.t.Helper()
	s := ocxtest.Call[struct {
		Runs []struct {
			State, Activity string
			Last            struct{ Post string } `json:"last_delivery"`
		}
	}](n.Project, "status", run).Runs[0]
	if s.Activity != "" {
		return s.Activity, s.Last.Post
	}
	return s.State, s.Last.Post
}

func (n node) awaitStanding(run, want string) {
	n.t.Helper()
	ocxtest.WaitFor(n.t, "the run to be "+want, func() bool {
		got, _ := n.standing(run)
		return got == want
	})
}

// uniqueSleep returns a command that does not end, and by which its processes can be found.
func uniqueSleep() string { return fmt.Sprintf("sleep 9999.%09d", rand.N(1_000_000_000)) }

func noSurvivor(t *testing.T, sleep string) {
	t.Helper()
	if pids := ocxtest.Processes(sleep); len(pids) > 0 {
		t.Errorf("processes %v outlived their run", pids)
	}
}
