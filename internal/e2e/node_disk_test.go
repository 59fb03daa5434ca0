package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"ocx/internal/ocxtest"
)

func TestSessionOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	n := upNode(t, `{"namespaces": false}`)
	run := n.Send(n.Shell("cat >> lines", asSession, byTurns))
	n.heard(run, "run")
	n.awaitStanding(run, "idle")
	// Such a node notes each turn's sandbox, by way of this draft.
	draft := string(n.folder(run).Init()) + ".new"
	ocxtest.Must(t, os.Symlink("/dev/full", draft))
	n.Do("post", run, "one")
	ended, _ := n.ends(run, 1, "lost")
	ocxtest.Contains(t, ended.Why, "disk is full")
	ocxtest.Must(t, os.Remove(draft))
	n.Do("post", run, "two")
	n.heard(run, "run", "one", "two")
}

func TestARunWhoseWatcherEndsWhileItSharesIsLost(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.Shell("echo made >out; until [ -e go ]; do sleep 0.02; done", `process.unversioned_files=[{"at":"out","as":"out"}]`))
	n.await(run, "out", "made")
	n.Crash()
	n.release(run)
	ocxtest.WaitFor(t, "the watcher to miss its server", func() bool {
		log, _ := os.ReadFile(n.folder(run).WatcherLog())
		return strings.Contains(string(log), "cannot share a file")
	})
	n.signal(run, syscall.SIGTERM)
	n.Start()
	n.ends(run, 1, "lost")
}
