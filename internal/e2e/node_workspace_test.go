package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

func TestNodeCommitsAnyFileWithNoPrompt(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.Checkout(`set -e; printf 'a\r\n' > crlf; printf '\0\377' > binary; printf '\351' > latin; echo 1 > .dot
		mkdir d; echo 'echo ran' > d/tool; chmod +x d/tool; ln -s /etc/passwd link; fossil addremove; fossil commit -m first
		echo 2 > .dot; fossil commit -m second`))
	if ended, _ := n.ends(run, 1, "exited 0"); ended.Workspace != protocol.Removed {
		t.Errorf("the workspace is %q", ended.Workspace)
	}
	first, _, _ := n.Checkin("first")
	if _, sender, branch := n.Checkin("second"); sender != "run-"+run[:8] || branch != "trunk" {
		t.Errorf("the check-in is by %q on %q", sender, branch)
	}

	const show = `cat .dot crlf; d/tool; readlink link; echo $$checkin$$; ls -A | wc -l; echo more >> crlf`
	files := n.Shell(show)
	files.Workspace = append(files.Workspace, protocol.Step{Step: protocol.StepFiles, Of: "trunk", Into: "src/tree"})
	run = n.Send(files, "--of", first)
	ocxtest.Contains(t, n.Output(run), "1\na\nran\n/etc/passwd\n"+first+"\n6\n")
	if ended, _ := n.Ended(run); ended.Workspace != protocol.Removed {
		t.Errorf("a tree of files is %q", ended.Workspace)
	}
	ocxtest.Contains(t, n.Output(n.Send(n.Checkout(show))), "2\na\nran\n/etc/passwd\n")

	// The manual says how to merge text, which binary-glob would forbid.
	ocxtest.Contains(t, n.Output(n.Send(n.Checkout(`set -e; seq 9 > n; fossil add n; fossil commit -m base
		sed -i s/1/x/ n; fossil commit -m side --branch side; fossil update trunk; sed -i s/9/y/ n; fossil commit -m main
		fossil merge --binary '' side; fossil commit -m merged; tr -d '\n' < n`))), "x2345678y")
}

func TestNodeKeepsUnsavedWork(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	n.Output(n.Send(n.Checkout(`set -e; mkdir sub .fossil-settings; echo 1 > a; echo 'build/' > sub/.gitignore
		echo '*.o' > .fossil-settings/ignore-glob; fossil addremove; fossil commit -m base`)))
	cases := []struct{ script, kept string }{
		{"mkdir -p sub/build empty; touch sub/build/x sub/y.o ~/beside; mkfifo ~/fifo; ln -s " + n.Home + " ~/link; mkdir -m 0 ~/shut", ""},
		{`fossil sql -R ~/clone "PRAGMA cache_size = 1; BEGIN; INSERT INTO config(name, value) VALUES ('half', randomblob(1000000))" \
			'.system kill -KILL $PPID' || test -s ~/clone-journal`, ""},
		{"echo 2 > a", "EDITED a"},
		{"rm a", "MISSING a"},
		{"touch sub/.hidden", `"sub/.hidden"`},
		{"mkdir build; touch build/x", `"build/x"`},
		{"mkdir inner; cd inner; fossil open --nested --nosync ~/clone", `"inner/`},
		{"echo 2 > a; fossil stash save -m wip", "stashed"},
		{"echo 2 > a; fossil commit --nosync -m local", "not pushed"},
		{"rm a; mkfifo a", "no longer a file"},
		{"rm .fslckout; mkfifo .fslckout", "cannot tell"},
		{"rm ~/clone; ln -s " + n.Repository + " ~/clone", "cannot tell"},
		{"echo broken > ~/clone", "fossil sql"},
	}
	var runs []string
	for _, c := range cases {
		runs = append(runs, n.Send(n.Checkout(c.script)))
	}
	for i, c := range cases {
		ended, _ := n.ends(runs[i], 1, "exited 0")
		_, err := os.Stat(n.path(runs[i]))
		if c.kept == "" && (ended.Workspace != protocol.Removed || err == nil) {
			t.Errorf("after %q the workspace is %q", c.script, ended.Workspace)
		} else if c.kept != "" {
			ocxtest.Contains(t, ended.Workspace, "kept "+n.path(runs[i])+": ", c.kept)
			ocxtest.Must(t, err)
		}
	}

	// Neither the clone nor Fossil's own settings are new files in a checkout that is also HOME.
	layers := n.Checkout("fossil status; fossil all list")
	layers.Workspace[3].Into = "$$workspace$$"
	if ended, _ := n.ends(n.Send(layers), 1, "exited 0"); ended.Workspace != protocol.Removed {
		t.Errorf("a checkout at the top is %q", ended.Workspace)
	}
}

func TestNodeRemovesOnlyItsOwnFolder(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	at := func(path, script string) string {
		layers := n.Shell(script)
		layers.Workspace[0].At = path
		return n.Send(layers)
	}
	there := filepath.Dir(n.Write("there/file", "x"))
	ocxtest.Must(t, os.Chmod(there, 0o777))
	ended, _ := n.ends(at(there, "true"), 1, "exited 0")
	ocxtest.Contains(t, ended.Workspace, "was there before")
	if ended, _ := n.ends(at(n.Home+"/new/$$run$$", "touch x"), 1, "exited 0"); ended.Workspace != protocol.Removed {
		t.Errorf("a folder of its own outside the root is %q", ended.Workspace)
	}

	maker := at("$$root$$/tests/both", "echo up > first; "+awaitGo)
	n.await("both", "first", "up")
	guest := at("$$root$$/tests/both", "echo up > second; "+uniqueSleep())
	n.await("both", "second", "up")
	n.release("both")
	ended, _ = n.ends(maker, 1, "exited 0")
	ocxtest.Contains(t, ended.Workspace, "run "+protocol.Short(guest)+" uses it too")
}

func TestNodeWorkspacesTool(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	unsaved, mended := n.Send(n.Checkout("echo work > new")), n.Send(n.Checkout("echo scrap > new"))
	open := n.Send(n.Shell("echo up > up; " + uniqueSleep()))
	n.Output(unsaved)
	n.Output(mended)
	n.await(open, "up", "up")
	text, _ := n.Text("workspaces")
	ocxtest.Contains(t, text, protocol.Short(unsaved), n.path(unsaved), "Size", "new files", "its run is open")

	left := func(want ...string) {
		t.Helper()
		entries, err := os.ReadDir(n.path(""))
		ocxtest.Must(t, err)
		slices.Sort(want)
		if !slices.EqualFunc(entries, want, func(entry os.DirEntry, run string) bool { return entry.Name() == run }) {
			t.Fatalf("the workspaces are %v, want %v", entries, want)
		}
	}
	n.Stops(tool.Invalid, "say which", "workspaces", "--remove")
	n.Stops(tool.NotFound, "no workspace", "workspaces", "--remove", strings.Repeat("0", 20))
	n.Stops(tool.Conflict, "is open", "workspaces", "--remove", unsaved, open[:10])
	if changes := n.Try("workspaces", "--remove", "all", "--dry-run").Changes; len(changes) != 2 {
		t.Errorf("a dry run would do %q", changes)
	}
	left(unsaved, mended, open)
	ocxtest.Must(t, os.Remove(n.path(mended, "tree/new")))
	n.Do("workspaces", "--remove", "saved")
	left(unsaved, open)
	n.Do("workspaces", "--remove", "all")
	left(open)
}
