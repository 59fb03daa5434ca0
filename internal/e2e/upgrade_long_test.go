//go:build long

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"ocx/internal/client"
	"ocx/internal/ocxtest"
	"ocx/internal/pool"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/tools/upkeep"
)

// upgraded is the version of the program that [buildUpgrade] makes.
const upgraded = "the-upgrade"

func buildUpgrade(t *testing.T) string {
	program := filepath.Join(t.TempDir(), "ocx")
	build := exec.Command("go", "build", "-ldflags", "-s -X ocx/internal/version.commit="+upgraded, "-o", program, "ocx/cmd/ocx")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), t.Output()
	ocxtest.Must(t, build.Run())
	return program
}

// acceptProgram stages a check-in whose build copies a program, and accepts it.
func acceptProgram(t *testing.T, p *ocxtest.Project, program string) {
	t.Helper()
	source, err := os.MkdirTemp(p.Home, "source")
	ocxtest.Must(t, err)
	p.Write(filepath.Base(source)+"/ocx-release.json", fmt.Sprintf(`{"releases": [{"name": "ocx", "build": "cp %s ocx", "file": "ocx"}]}`, program))
	commit := exec.Command("sh", "-ec", `fossil init "$PWD.fossil"; fossil open --force "$PWD.fossil"; fossil add .; fossil commit -m release`)
	commit.Dir, commit.Env = source, p.Command().Env
	commit.Env = append(commit.Env, "USER=builder")
	if out, err := commit.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	p.Do("stage", source)
	p.Do("accept")
}

func servedRelease(p *ocxtest.Project) string {
	return ocxtest.Call[upkeep.Report](p, upkeep.Checkup.Name).Release
}

func awaitNodeRelease(t *testing.T, p *ocxtest.Project, release string) {
	t.Helper()
	ocxtest.WaitFor(t, "a node of release "+release, func() bool {
		return slices.ContainsFunc(ocxtest.Call[struct{ Nodes []pool.Machine }](p, "status").Nodes, func(m pool.Machine) bool { return m.Release == release })
	})
}

// keepPosting posts to a run without a pause and with no second try: by turns from a new process, and
// over a connection that stays open. More waits for further posts, and stop returns the text of all.
func keepPosting(t *testing.T, p *ocxtest.Project, run string) (more func(), stop func() []string) {
	remote, err := client.New(savedLogin(t, p.Credentials))
	ocxtest.Must(t, err)
	var sent []string
	var count atomic.Int64
	var posting sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	posting.Go(func() {
		for ; ctx.Err() == nil; count.Add(1) {
			text := fmt.Sprint("post ", len(sent))
			if sent = append(sent, text); len(sent)%2 == 0 {
				if err := remote.Call(context.WithoutCancel(ctx), "post", map[string]string{"to": run, "text": text}, nil); err != nil {
					t.Errorf("%s: %v", text, err)
				}
			} else if out, status := p.Text("post", run, text); status != 0 {
				t.Errorf("%s: %s", text, out)
			}
		}
	})
	stop = func() []string { cancel(); posting.Wait(); return sent }
	t.Cleanup(func() { stop() })
	return func() {
		want := count.Load() + 4
		ocxtest.WaitFor(t, "more posts", func() bool { return count.Load() >= want })
	}, stop
}

func TestUpgrade(t *testing.T) {
	t.Parallel()
	upgrade := buildUpgrade(t)
	for name, test := range map[string]func(*testing.T, string){
		"under a live session loses no post":    upgradeUnderASession,
		"reaches a node that follows":           upgradeANodeThatFollows,
		"is refused if it cannot read the data": upgradeThatCannotRead,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, upgrade)
		})
	}
}

func upgradeUnderASession(t *testing.T, upgrade string) {
	p := ocxtest.Up(t, "--try")
	n, first := node{p, t, p.Root}, servedRelease(p)
	acceptProgram(t, p, ocxtest.Binary)
	p.AwaitLog("took over")
	run := n.Send(n.Shell(`cat > lines`, asSession))
	n.Started(run)
	more, stop := keepPosting(t, p, run)
	for i, step := range []struct {
		move    func()
		release string
	}{
		{func() { acceptProgram(t, p, upgrade) }, upgraded},
		{func() { p.Do("rollback") }, first},
		{func() { p.Do("rollback") }, upgraded},
	} {
		more()
		step.move()
		ocxtest.WaitFor(t, fmt.Sprint("handover ", i), func() bool { return servedRelease(p) == step.release })
	}
	more()
	n.heard(run, append([]string{"run"}, stop()...)...)
	p.Stops(tool.Conflict, "a daemon is already running", "daemon")
	p.Do("stop", run)
	n.Ended(run)
	n.counts(run, 1, 1)
	if runs := ocxtest.Call[struct{ Runs []any }](p, "status", "--all").Runs; len(runs) != 2 {
		t.Errorf("want the first run and the session, got %v", runs)
	}
	ocxtest.Contains(t, p.Output(p.Send(p.Shell("ocx --version"))), upgraded)

	for flag, want := range map[string]string{"--pinned=false": upgraded, "--pinned": first} {
		p.Crash()
		if p.Start(flag); servedRelease(p) != want {
			t.Errorf("started again with %s, it serves %s", flag, servedRelease(p))
		}
	}
}

func upgradeANodeThatFollows(t *testing.T, upgrade string) {
	p, machine := ocxtest.Up(t), ocxtest.New(t)
	p.Crash()
	p.Serve(p.Command("--json", "serve", "--listen", strings.TrimPrefix(p.URL, "http://")), new(any))
	login := joinAs(machine, p, p.URL).Login
	startDaemon(machine)
	n := node{p, t, machine.Root}
	run := n.Send(n.Shell(`cat > lines`, asSession), "--login", login)
	n.Started(run)

	more, stop := keepPosting(t, p, run)
	acceptProgram(t, p, upgrade)
	ocxtest.WaitFor(t, "the server's upgrade", func() bool { return servedRelease(p) == upgraded })
	machine.Do("follow", p.URL)
	awaitNodeRelease(t, p, upgraded)
	more()
	n.heard(run, append([]string{"run"}, stop()...)...)
	ocxtest.Contains(t, p.Output(p.Send(p.Shell("ocx --version"), "--login", login)), upgraded)
	p.Do("stop", run)
	n.Ended(run)
	n.counts(run, 1, 1)
}

func upgradeThatCannotRead(t *testing.T, upgrade string) {
	p := ocxtest.Up(t)
	first := servedRelease(p)
	node{p, t, p.Root}.editVault("PRAGMA user_version = 9999")
	acceptProgram(t, p, upgrade)
	ocxtest.WaitFor(t, "health to say why", func() bool {
		out, _ := p.Text("health")
		return strings.Contains(out, "ocx up did not take the current release") && strings.Contains(out, record.VaultFile+": a newer release")
	})
	p.AwaitLog("the current release is not taken")
	if p.Output(p.Send(p.Shell("true"))); servedRelease(p) != first {
		t.Errorf("it serves %s", servedRelease(p))
	}
}
