package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ocx/internal/client"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/pool"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

const toPool = "--login=pool"

func TestPoolSharesRuns(t *testing.T) {
	t.Parallel()
	n := upPool(t)
	first := n.Send(n.Shell(awaitGo), toPool)
	n.waits(first, "no machine has been seen")
	a := n.member("a", `{"slots": 1}`)
	a.took(first)
	second := n.Send(n.Shell(awaitGo), toPool)
	n.waits(second, "all are busy")

	ocxtest.Must(t, os.Chmod(n.Write("bin/rare", "#!/bin/sh\necho rare\n"), 0o755))
	b := n.member("b", `{"slots": 1}`, "PATH="+filepath.Join(n.Home, "bin")+":"+os.Getenv("PATH"))
	b.took(second)
	if shown := b.is("ready"); shown.Busy != 1 || shown.Slots != 1 || shown.Release == "" || shown.Disk.Free == 0 {
		t.Errorf("the machine is shown as %+v", shown)
	}
	a.release(first)
	n.Output(first)

	// The idle machine lacks the program, and the one that has it is busy.
	rare := withCache(n.Shell("rare; printf x >> /c/n; cat /c/n", `sandbox.programs=["rare"]`), "/c", false)
	run := n.Send(rare, toPool)
	a.shown("lacks it", func(m pool.Machine) bool { return slices.Contains(m.Lacks, "rare") })
	b.release(second)
	b.took(run)
	ocxtest.Contains(t, n.Output(run), "rare\nx")
	n.waits(n.Send(n.Shell("true", `sandbox.programs=["unheard-of"]`), toPool), "has the program unheard-of")

	cached := withCache(n.Shell("printf x >> /c/n; cat /c/n"), "/c", false)
	for _, want := range []string{"xx", "xxx"} {
		if run = n.Send(cached, toPool); strings.TrimSpace(n.Output(run)) != want {
			t.Errorf("a run did not go back to its cache, which should hold %s", want)
		}
	}
	b.goQuiet()
	a.took(n.Send(cached, toPool))
}

func TestDrainAndResume(t *testing.T) {
	t.Parallel()
	n := upPool(t)
	a := n.member("a", "")
	run := n.Send(n.Shell(awaitGo), toPool)
	a.took(run)
	if got := ocxtest.Call[struct{ Running []string }](n.Project, "drain", "--root", a.root).Running; !slices.Equal(got, []string{run}) {
		t.Errorf("the machine still has %v", got)
	}
	a.is("draining")
	later := n.Send(n.Shell("true"), toPool)
	n.waits(later, "is draining")
	n.member("b", "").took(later)

	n.Do("stop", run, "--pause")
	n.ends(run, 1, "paused")
	n.Do("resume", run)
	n.waits(run, "to which it is bound")
	n.Do("drain", "--off", "--root", a.root)
	if got := n.Nth(run, protocol.KindStarted, 2).Started.Values.Clone; got != a.clone {
		t.Errorf("the run was resumed on %s", got)
	}
	n.Stops(tool.NotFound, "no daemon", "drain", "--root", filepath.Join(n.Home, "nowhere"))
}

func TestSilentRunIsAbandoned(t *testing.T) {
	t.Parallel()
	n, sleep := upPool(t), uniqueSleep()
	a := n.member("a", "")
	run := n.Send(n.Shell("echo up > up; "+sleep), toPool)
	a.await(run, "up", "up")
	a.signal(run, syscall.SIGSTOP)
	ocxtest.WaitFor(t, "the run to be silent", func() bool {
		a.goQuiet() // again, if the watcher's last call was still on its way
		standing, _ := n.standing(run)
		return standing == "silent"
	})
	pinned := n.Send(n.Shell("true"), toPool, "--clone", a.clone)
	n.waits(pinned, "is quiet")
	ocxtest.Contains(t, n.findings(), "has been quiet for ", "ocx forget --machine", "ocx daemon")
	n.Do("stop", run, "--abandon")
	n.ends(run, 1, "lost")
	n.Do("forget", "--machine", a.clone[:8])
	if found := n.findings(); found != "" {
		t.Errorf("health still finds: %s", found)
	}
	ended, _ := n.ends(pinned, 1, "stopped")
	ocxtest.Contains(t, ended.Why, "sent to that machine alone", "ocx rerun")

	a.signal(run, syscall.SIGCONT)
	a.start()
	a.awaitRemoval(run)
	noSurvivor(t, sleep)
	n.counts(run, 1, 1)
}

func TestDiskStaysBounded(t *testing.T) {
	t.Parallel()
	n := upPool(t)
	a := n.member("a", `{"logs": "100K", "kept_workspaces": "200K"}`)
	layers := n.Shell("head -c 300000 /dev/zero | tr '\\0' x | tee big")
	layers.Workspace[0].RemoveOn = ""
	run := n.Send(layers, toPool)
	n.Output(run)
	if disk := a.is("low on disk").Disk; disk.Workspaces.Used < 300000 || disk.Workspaces.Cap != 200<<10 {
		t.Errorf("the disk is shown as %+v", disk)
	}
	ocxtest.WaitFor(t, "the log to go", func() bool { return a.folder(run).Stdout().Size() == 0 })
	next := n.Send(n.Shell("true"), toPool)
	n.waits(next, "over their cap of 200K")
	if len(a.read(run, "big")) != 300000 {
		t.Error("the node removed a kept workspace")
	}
	n.Do("workspaces", "--remove", run, "--root", a.root)
	n.Output(next)

	full := n.member("full", `{"min_free": "1000000T"}`)
	n.waits(n.Send(n.Shell("true"), toPool, "--clone", full.clone), "is low on disk")
	text, _ := n.Text("status")
	ocxtest.Contains(t, text, "takes no runs", "of 200K", "0 of ")
}

func TestHealthAndMetrics(t *testing.T) {
	t.Parallel()
	n := upPool(t)
	a := n.member("a", "")
	a.is("ready")
	for _, login := range []string{"dana", "erin"} {
		n.AddUser(login, "go4")
		n.Do("sender", login)
	}
	n.Do("sender", "erin", "--off")
	if found := n.findings(); found != "" {
		t.Fatalf("health finds: %s", found)
	}

	ocxtest.Kill(a.daemon)
	for _, login := range []string{"dana", "pool"} {
		ocxtest.Must(t, n.Repo.SetLetters(t.Context(), login, "go4"))
	}
	n.editVault(`UPDATE machine SET machine = json_set(machine, '$.release', 'old"one') WHERE login = 'pool'`)
	found := n.findings()
	ocxtest.Contains(t, found, "dana has lost the letter R", "ocx sender dana", "fossil user capabilities pool go4N -R "+n.Repository, `runs release old"one`)
	fossiltest.NewDir(t).Run("user", "capabilities", "pool", "go4N", "-R", n.Repository)
	n.Do("forget", "--letters", "dana")
	if found += n.findings(); strings.Contains(found, "erin") || strings.Count(found, "has lost") != 2 {
		t.Errorf("health found: %s", found)
	}

	n.Started(n.Send(n.Shell(awaitGo)))
	n.AddUser("blind", "o")
	for login, want := range map[string]int{"dana": http.StatusOK, "blind": http.StatusForbidden, "": http.StatusUnauthorized} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, n.URL+"/metrics", nil)
		ocxtest.Must(t, err)
		if c, err := client.ReadCredentials(filepath.Join(n.Home, login+".json")); err == nil {
			request.SetBasicAuth(c.Login, c.Password)
		}
		response, err := http.DefaultClient.Do(request)
		ocxtest.Must(t, err)
		page, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("%q gets %s: %s", login, response.Status, page)
		} else if want == http.StatusOK {
			ocxtest.Contains(t, string(page), "# TYPE ocx_runs gauge\n", `ocx_runs{state="running"} 1`, "ocx_runs_sent_total 1\n", `release="old\"one"`, `clone="`+n.Clone+"\"} 1\n")
		}
	}
}
