//go:build long

package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"ocx/internal/client"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// committer notes its lines. In a checkout that lacks the file work, it commits that to a branch.
const committer = `cat >> ~/lines; [ -e work ] || { echo done > work; fossil add work; fossil commit -m work --branch $USER; }; fossil branch current > ~/branch`

// greeting starts `ocx up`, ends it again, and returns what it told a person when it was ready.
func greeting(t *testing.T, p *ocxtest.Project) string {
	t.Helper()
	file, err := os.Create(filepath.Join(p.Home, "greeting"))
	ocxtest.Must(t, err)
	defer file.Close()
	up := p.Command("up", "--listen", ocxtest.Address(t))
	up.Stdout = file
	ocxtest.Must(t, up.Start())
	defer ocxtest.Kill(up)
	var said []byte
	ocxtest.WaitFor(t, "up to be ready", func() bool {
		said, _ = os.ReadFile(file.Name())
		return strings.Contains(string(said), "ocx patterns")
	})
	return string(said)
}

func TestRunsGoOnAfterARestoreIntoANewRoot(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	old := node{f.Project, t, f.Root}
	f.hatch("ada")
	bot := ocxtest.Call[struct{ Run string }](f.Project, "message", "send", "ada", "hello", "--wait").Run
	ci := old.Do("create", "CI", "--pattern", "run/ci")
	old.awaitStanding(ci, "idle")
	session := old.Send(old.Checkout(committer, asSession, byTurns))
	old.awaitDelivery(session, old.Do("post", session, "before"))
	built, _, _ := old.Checkin("work")
	old.awaitDelivery(ci, built)
	ocxtest.WaitFor(t, "the build to end", func() bool {
		return len(ocxtest.Call[struct{ Runs []any }](old.Project, "status").Runs) == 3
	})
	paused := old.Send(old.Shell("cat >> lines", asSession, byTurns))
	old.heard(paused, "run")
	old.Do("stop", paused, "--pause")
	old.ends(paused, 1, "paused")
	task := old.Send(old.Shell("echo up > up; " + uniqueSleep()))
	old.await(task, "up", "up")
	build := old.Send(old.Checkout("echo up > ~/up; "+awaitGo, "process.verdict=true"), "--of", "trunk")
	old.await(build, "up", "up")
	old.Do("backup", "b")
	old.Crash()
	for _, run := range []string{bot, ci, session, task, build} {
		old.signal(run, syscall.SIGKILL)
	}

	p := ocxtest.New(t)
	p.Do("restore", filepath.Join(old.Home, "b"))
	mend := "ocx forget --machine " + protocol.Short(old.Clone)
	ocxtest.Contains(t, greeting(t, p), mend)
	p.Start()
	n := node{p, t, p.Root}
	for _, args := range [][]string{{"post", session, "after"}, {"message", "send", "ada", "DO:echo moved-$((1+1)):OD"}, {"health"}} {
		said, _ := n.Text(args...)
		ocxtest.Contains(t, said, "since the server was restored", mend)
		if strings.Contains(said, "hears it") {
			t.Errorf("ocx %s says:\n%s", args[0], said)
		}
	}
	n.Stops(tool.NotFound, "no quiet machine", "forget", "--machine", n.Clone)
	// After a week the machine is in no pool, and its runs still wait for it.
	n.editVault(`DELETE FROM machine WHERE clone = ?`, old.Clone)
	ocxtest.Contains(t, n.findings(), mend)
	said, _ := n.Text(strings.Fields(mend)[1:]...)
	ocxtest.Contains(t, said, protocol.Short(session)+" goes on", "ocx resume "+protocol.Short(task))

	n.heard(session, "run", "after")
	n.Said(session, "on a machine that has gone")
	n.await(session, "branch", "run-"+session[:8])
	n.await(build, "up", "up")
	n.release(build)
	n.ends(build, 2, "exited 0")
	n.Said(bot, "moved-2")
	n.Said(bot, "a bot's memory")
	n.Output(n.Send(n.Checkout("echo new > new; fossil add new; fossil commit -m new --branch $USER")))
	next, _, _ := n.Checkin("new")
	n.awaitDelivery(ci, next)
	for _, checkin := range []string{built, next} {
		builds := 0
		for _, post := range n.Posts(ci) {
			if post.Kind() == protocol.KindRun && strings.Contains(post.Text, checkin) {
				builds++
			}
		}
		if builds != 1 {
			t.Errorf("check-in %s was built %d times", checkin, builds)
		}
	}
	if found := n.findings(); strings.Count(found, "\n") != 2 || !strings.HasSuffix(found, "ocx resume "+protocol.Short(task)+"\n") {
		t.Errorf("want health to find only the run that may be half done, got: %s", found)
	}

	// What a person paused, and what may be half done, wait for a person.
	n.counts(task, 1, 1)
	said, _ = n.Text("post", paused, "wake")
	ocxtest.Contains(t, said, "is paused", "ocx resume "+protocol.Short(paused))
	n.Do("resume", paused)
	n.heard(paused, "run", "wake")
}

func TestASessionMovesOffASilentMachineThatComesBack(t *testing.T) {
	t.Parallel()
	n := upPool(t)
	a := n.member("a", "")
	run := n.Send(n.Shell("cat >> lines", asSession, byTurns), toPool)
	n.awaitDelivery(run, n.Do("post", run, "one"))
	a.signal(run, syscall.SIGSTOP)
	a.goQuiet()
	n.editVault(`UPDATE machine SET heard = ? WHERE clone = ?`, time.Now().UnixMilli(), a.clone)
	n.Stops(tool.Conflict, "has not gone", "forget", "--machine", a.clone)
	ocxtest.WaitFor(t, "the run to be silent", func() bool {
		a.goQuiet() // again, if the watcher's last call was still on its way
		standing, _ := n.standing(run)
		return standing == "silent"
	})
	ocxtest.Contains(t, n.findings(), "run "+protocol.Short(run)+" waits for the machine")
	n.Do("forget", "--machine", a.clone)
	said, _ := n.Text("post", run, "two")
	b := n.member("b", "")
	b.heard(run, "run", "two")

	a.signal(run, syscall.SIGCONT)
	a.start()
	a.awaitRemoval(run)
	n.Do("post", run, "three")
	b.heard(run, "run", "two", "three")
	n.counts(run, 2, 1)
	ocxtest.Contains(t, said, "none is asking for work", "ocx daemon")
}

func TestASessionWhoseWorkspaceIsGoneSaysSo(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.Checkout(committer, asSession, byTurns))
	n.awaitDelivery(run, n.Do("post", run, "one"))
	n.Do("stop", run, "--pause")
	n.ends(run, 1, "paused")
	ocxtest.Must(t, os.RemoveAll(n.path(run)))
	n.Do("resume", run)
	n.awaitDelivery(run, n.Do("post", run, "two"))
	n.heard(run, "run", "two")
	work, _, branch := n.Checkin("work")
	ocxtest.Contains(t, n.Said(run, "new workspace").Text, "had not committed", protocol.Short(work))
	if got := strings.TrimSpace(n.read(run, "branch")); got != branch || len(n.Query(`SELECT comment FROM event WHERE comment = 'work'`)) != 1 {
		t.Errorf("it went on in %q, and not from its own check-in", got)
	}

	// With the new workspace in place, a resume is an ordinary one again.
	n.Do("stop", run, "--pause")
	n.ends(run, 2, "paused")
	n.Do("resume", run)
	n.awaitDelivery(run, n.Do("post", run, "three"))
	n.heard(run, "run", "two", "three")
	notes := 0
	for _, post := range n.Posts(run) {
		notes += strings.Count(post.Text, "new workspace")
	}
	if notes != 1 {
		t.Errorf("the thread was told %d times", notes)
	}
}

func TestANodeOutlastsFailingPulls(t *testing.T) {
	t.Parallel()
	n := upPool(t)
	server, err := url.Parse(n.URL)
	ocxtest.Must(t, err)
	var failures atomic.Int32
	forward := httputil.NewSingleHostReverseProxy(server)
	forward.ErrorLog = log.New(io.Discard, "", 0) // Long polls are cut off when the test ends.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, protocol.ToolPath) && failures.Add(-1) >= 0 {
			http.Error(w, "busy", http.StatusServiceUnavailable)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	defer proxy.CloseClientConnections()
	defer proxy.Listener.Close()
	file := filepath.Join(n.Home, "pool.json")
	credentials, err := client.ReadCredentials(file)
	ocxtest.Must(t, err)
	credentials.Server = proxy.URL
	ocxtest.Must(t, credentials.Save(file))
	n.member("a", "")

	failures.Store(1000)
	stopped := n.Send(n.Checkout("true"), toPool)
	ocxtest.WaitFor(t, "status to tell of the pull", func() bool {
		said, _ := n.Text("status", stopped)
		return strings.Contains(said, "waiting to pull again")
	})
	n.Do("stop", stopped)
	n.ends(stopped, 1, "stopped")

	failures.Store(4)
	n.Output(n.Send(n.Checkout("true"), toPool))
}
