package checkout

import (
	"os"
	"path/filepath"
	"testing"

	"ocx/internal/fossil"
	"ocx/internal/fossil/fossiltest"
)

func TestACommitOutlastsAnotherWrite(t *testing.T) {
	c, d := newCheckout(t, map[string]string{"a": "old"})
	// As a served repository does. Without that log, the other write would wait for the commit.
	d.Run("sql", "-R", "project.fossil", "PRAGMA journal_mode = WAL")
	parent, tries := c.Checkin, d.InterruptCommit()
	d.Write("a", "new")
	must(t, c.Commit(t.Context(), fossiltest.Admin, "trunk", "Renew a."))
	if c.Checkin == parent || tries() != 2 || d.Run("cat", "a") != "new" {
		t.Errorf("after %d tries the checkout is at %s, whose parent should be %s", tries(), c.Checkin, parent)
	}
}

func TestACommitCountsIfFossilFailsOnlyAfterIt(t *testing.T) {
	c, d := newCheckout(t, map[string]string{"a": "old"})
	program, err := fossil.Program()
	must(t, err)
	// No hook runs late enough to take the lock at that moment.
	script, bin := "#!/bin/sh\n"+program+` "$@" && test "$1" != commit`, t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, "fossil"), []byte(script), 0o700))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))

	parent := c.Checkin
	if err := c.Commit(t.Context(), fossiltest.Admin, "trunk", "Change nothing."); err == nil || c.Checkin != parent {
		t.Errorf("a commit of nothing gave %s: %v", c.Checkin, err)
	}
	d.Write("a", "new")
	if err := c.Commit(t.Context(), fossiltest.Admin, "trunk", "Renew a."); err != nil || c.Checkin == parent {
		t.Errorf("the checkout is at %s, which was its parent: %v", c.Checkin, err)
	}
}
