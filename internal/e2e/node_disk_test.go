package e2e

import (
	"os"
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
