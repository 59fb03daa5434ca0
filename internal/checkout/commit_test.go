package checkout

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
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

// lockAfter has a command of Fossil's do its work, and then fail as if it met a write while closing the checkout.
// No hook runs late enough to take the lock at that moment.
func lockAfter(t *testing.T, command string) {
	program, err := fossil.Program()
	must(t, err)
	script := fmt.Sprintf(`#!/bin/sh
%s "$@" || exit
[ "$1" != %s ] || { echo 'Database error: SQL error (5,5: database is locked) while running []' >&2; exit 1; }`, program, command)
	bin := t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, "fossil"), []byte(script), 0o700))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

func TestAMoveThatFailsOnlyAtItsEndCountsAndCanBeUndone(t *testing.T) {
	c, d := newCheckout(t, map[string]string{"a": "1\n2\n3\n4\n5\n"})
	first := c.Checkin
	d.Write("a", "one\n2\n3\n4\n5\n")
	must(t, c.Commit(t.Context(), fossiltest.Admin, "trunk", "Spell 1."))
	const unsaved = "one\n2\n3\n4\nfive\n"
	d.Write("a", unsaved)
	lockAfter(t, "update")

	if err := c.MoveTo(t.Context(), strings.Repeat("0", 64)); err == nil {
		t.Error("it moved to a check-in that does not exist")
	}
	must(t, c.MoveTo(t.Context(), first))
	merged, err := c.readFile("a")
	must(t, err)
	d.Run("undo")
	undone, err := c.readFile("a")
	if string(merged) != "1\n2\n3\n4\nfive\n" || string(undone) != unsaved {
		t.Errorf("the move gave %q, and its undoing %q: %v", merged, undone, err)
	}
}

func TestACommitCountsIfFossilFailsOnlyAfterIt(t *testing.T) {
	c, d := newCheckout(t, map[string]string{"a": "old"})
	lockAfter(t, "commit")

	parent := c.Checkin
	if err := c.Commit(t.Context(), fossiltest.Admin, "trunk", "Change nothing."); err == nil || c.Checkin != parent {
		t.Errorf("a commit of nothing gave %s: %v", c.Checkin, err)
	}
	d.Write("a", "new")
	if err := c.Commit(t.Context(), fossiltest.Admin, "trunk", "Renew a."); err != nil || c.Checkin == parent {
		t.Errorf("the checkout is at %s, which was its parent: %v", c.Checkin, err)
	}
}
