//go:build long

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/gitmirror"
	"ocx/internal/ocxtest"
	"ocx/internal/tool"
)

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	p := ocxtest.New(t)
	git := exec.Command("sh", "-c", "git init -q -b main && git add . && git -c user.name=A -c user.email=a@example.com commit -qm first")
	git.Dir, git.Env = filepath.Dir(p.Write("widget/a.txt", "a\n")), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.Home}
	ocxtest.Must(t, git.Run())
	p.Start("widget")
	n := node{p, t, p.Root}
	if a := n.TryWith("hunter2-hunter2", "secret", "KEY"); !a.OK {
		t.Fatal(a.Stopped)
	}
	busy := n.Send(n.SignedIn(`while ocx post $OCX_RUN again; do :; done`))
	n.Said(busy, "again")
	n.Do("app", "hello", "shell")
	n.Do("backup", "b")
	n.Do("stop", busy)
	n.ends(busy, 1, "stopped")
	n.Stops(tool.Conflict, "overwrites nothing", "backup", "b")
	n.Stops(tool.Conflict, "overwrites nothing", "restore", "b")
	if info, err := os.Stat(filepath.Join(n.Home, "b")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is %v, %v", info, err)
	}

	whole, err := os.ReadFile(filepath.Join(n.Home, "b"))
	ocxtest.Must(t, err)
	fresh := ocxtest.New(t)
	fresh.Stops(tool.Invalid, "cut short", "restore", fresh.Write("short", string(whole[:len(whole)-4])))
	fresh.Stops(tool.Invalid, "no file that ocx backup wrote", "restore", n.Repository)
	if left, _ := os.ReadDir(filepath.Join(fresh.Root, "repos")); len(left) > 0 {
		t.Errorf("a failed restore left %v", left)
	}
	fresh.Do("restore", filepath.Join(n.Home, "b"))
	fresh.Start()
	if fresh.Admin != n.Admin || fresh.Node != n.Node || fresh.Said(busy, "again").Sender != "run-"+busy[:8] {
		t.Errorf("the logins are now %s and %s", fresh.Admin, fresh.Node)
	}
	ocxtest.Contains(t, ocxtest.Call[struct{ Pattern string }](fresh, "app", "hello").Pattern, "run/shell")
	if !gitmirror.Exists(fresh.Repo) {
		t.Error("the git mirror is gone")
	}
	ocxtest.Contains(t, fresh.Output(fresh.Send(fresh.Shell(`echo ${#KEY}`, `process.env.KEY="$$secret:KEY$$"`), "--clone", fresh.Clone)), "15")
}

func TestRestoredServerAndItsNodes(t *testing.T) {
	t.Parallel()
	n := upPool(t)
	a := n.member("a", "")
	const count = "echo once >> ~/starts; "
	running := n.Send(n.Shell(count+awaitGo+"echo result"), toPool)
	twice := n.Send(n.Shell(count+awaitGo+"echo second life"), toPool)
	session := n.Send(n.Shell("cat >> lines", asSession, byTurns), toPool)
	n.Do("post", session, "before")
	a.heard(session, "run", "before")
	a.await(twice, "starts", "once")
	n.Do("drain", "--root", a.root)
	a.is("draining")
	waiting, alive := n.Send(n.Shell("echo done already"), toPool), n.Send(n.Shell(count+awaitGo+"cat starts"), toPool)
	manual := n.Send(n.Shell("true"), toPool, "--manual")
	n.Do("backup", "b")

	n.Do("drain", "--off", "--root", a.root)
	a.release(running)
	n.Do("stop", twice, "--pause")
	n.ends(twice, 1, "paused")
	n.Do("resume", twice)
	a.release(twice)
	n.ends(twice, 2, "exit")
	a.awaitDelivery(session, n.Do("post", session, "lost"))
	sleep := uniqueSleep()
	unheardOf := n.Send(n.Checkout("echo a > a; fossil add a; fossil commit -m lost && echo up > ~/up; "+sleep), toPool)
	a.await(unheardOf, "up", "up")
	n.Output(n.Send(n.Checkout("test -e a"), toPool))
	n.Output(running)
	n.Output(waiting)
	a.await(alive, "starts", "once")

	// The machine that knows is away at first, and one that knows nothing must start nothing.
	ocxtest.Kill(a.daemon)
	n.restore("b")
	n.Start()
	b := n.member("new", "")
	b.is("ready")
	n.waits(waiting, "before the server was restored")
	a.start()

	ocxtest.Contains(t, n.Output(running), "result")
	ocxtest.Contains(t, n.Output(twice), "second life")
	ocxtest.Contains(t, n.Output(waiting), "done already")
	a.release(alive)
	if got := n.Output(alive); strings.TrimSpace(got) != "once" {
		t.Errorf("the run that lived through it printed %q", got)
	}
	for _, run := range []string{running, twice, waiting, alive} {
		n.counts(run, 1, 1)
		if b.folder(run).Exists() {
			t.Error("a second machine tried to start a run")
		}
	}
	if a.folder(waiting).Stdout().End() != int64(len("done already\n")) {
		t.Error("a program started twice")
	}
	n.Do("post", session, "after")
	a.heard(session, "run", "before", "lost", "after")
	ocxtest.WaitFor(t, "the unknown run to be put away", func() bool {
		space, _ := a.folder(unheardOf).Workspace().Load()
		return space.Kept != ""
	})
	noSurvivor(t, sleep)
	n.Output(n.Send(n.Checkout("test ! -e a && echo b > b && fossil add b && fossil commit -m new"), toPool, "--clone", a.clone))

	// A run that nobody started goes ahead, once every machine has had time to speak.
	ocxtest.Kill(b.daemon)
	n.editVault(`UPDATE restored SET met = met - 120000`)
	n.Do("run", manual, "--root", b.root, "--credentials", n.Credentials)
	b.start()
	n.Output(manual)
}

func TestRepositoryGoneBackIsFound(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run, older := n.Send(n.Shell(awaitGo+"echo result")), filepath.Join(n.Home, "older")
	n.Started(run)
	fossiltest.NewDir(t).Run("backup", older, "-R", n.Repository)
	n.release(run)
	n.awaitStanding(run, "over")
	n.Crash()
	for _, name := range []string{"-wal", "-shm"} {
		ocxtest.Must(t, os.RemoveAll(n.Repository+name))
	}
	ocxtest.Must(t, os.Rename(older, n.Repository))
	n.Reopen()
	n.Start()
	ocxtest.Contains(t, n.Output(run), "result")
	ocxtest.Contains(t, n.findings(), "older than its vault", "ocx forget --rewind")
	n.Do("forget", "--rewind")
	if found := n.findings(); found != "" {
		t.Errorf("health still finds: %s", found)
	}
}
