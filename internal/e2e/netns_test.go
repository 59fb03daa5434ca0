//go:build netns

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/ocxtest"
)

func TestRunFinishesInAPartition(t *testing.T) {
	t.Parallel()
	f := apart(t)
	run := f.Send(f.Shell("echo up > up; "+awaitGo+"echo result"), toPool)
	f.await(run, "up", "up")
	f.link(t, "down")
	f.release(run)
	ocxtest.WaitFor(t, "the result to be on disk", func() bool {
		claim, _ := f.folder(run).Claim().Load()
		return claim.Concluded
	})
	f.signal(run, syscall.SIGKILL)
	f.restartDaemon()
	f.counts(run, 1, 0)

	f.link(t, "up")
	if got := f.Output(run); strings.TrimSpace(got) != "result" {
		t.Errorf("the run printed %q", got)
	}
	f.Output(f.Send(f.Shell("true"), toPool))
	f.counts(run, 1, 1)
}

func TestPostsCrossAPartitionOnceInOrder(t *testing.T) {
	t.Parallel()
	f := apart(t)
	run := f.Send(f.SignedIn("cat >> lines; "+awaitGo+"echo turn $(wc -l < lines)", asSession, byTurns, `process.reply="stdout"`), toPool)
	f.heard(run, "run")
	f.link(t, "down")
	f.release(run) // Its first reply is made while it is cut off.
	for _, text := range []string{"one", "two", "three"} {
		f.Do("post", run, text)
	}
	ocxtest.WaitFor(t, "the reply to be in the outbox", func() bool {
		_, err := os.Stat(f.folder(run).Path("report.1"))
		return err == nil
	})
	f.restartDaemon()
	f.heard(run, "run")

	f.link(t, "up")
	f.Said(run, "turn 4")
	f.heard(run, "run", "one", "two", "three")
	var replies []string
	for _, post := range f.Posts(run) {
		if strings.HasPrefix(post.Text, "turn") {
			replies = append(replies, strings.TrimSpace(post.Text))
		}
	}
	if diff := cmp.Diff([]string{"turn 1", "turn 2", "turn 3", "turn 4"}, replies); diff != "" {
		t.Errorf("the replies:\n%s", diff)
	}
}

func TestLostClaimAnswerStartsOneProgram(t *testing.T) {
	t.Parallel()
	f := apart(t)
	f.loseClaims.Store(3)
	run := f.Send(f.Shell("echo once"), toPool)
	f.Output(run)
	f.counts(run, 1, 1)
	if printed, _ := f.folder(run).Stdout().Read(0); string(printed) != "once\n" || f.loseClaims.Load() >= 0 {
		t.Errorf("the run printed %q, with %d answers still to lose", printed, f.loseClaims.Load())
	}
}

// Go reads the clock without libc, and a time namespace shifts only the monotonic one. So this shifts
// the one program whose dates leave a node: its Fossil, on the host and in sandboxes.
func TestNodesFossilIsAnHourOff(t *testing.T) {
	t.Parallel()
	installed, err := exec.LookPath("fossil")
	ocxtest.Must(t, err)
	library, _ := filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1")
	if len(library) == 0 {
		t.Fatal("this test needs Debian's faketime")
	}
	for _, shift := range []time.Duration{time.Hour, -time.Hour} {
		t.Run(shift.String(), func(t *testing.T) {
			bin := t.TempDir()
			script := fmt.Sprintf("#!/bin/sh\nLD_PRELOAD=%s FAKETIME=%+d NO_FAKE_STAT=1 exec %s \"$@\"\n", library[0], int(shift.Seconds()), installed)
			ocxtest.Must(t, os.WriteFile(filepath.Join(bin, "fossil"), []byte(script), 0o755))
			f := apart(t, "PATH="+bin+":"+os.Getenv("PATH"))
			commit := func(name, then string, args ...string) string {
				return f.Send(f.Checkout(fmt.Sprintf("set -e; %s; echo > %s; ocx save %[2]s i e d", then, name), `process.user="worker"`), args...)
			}
			f.Output(commit("first", "true", "--login", f.Node))
			run := commit("skewed", "test -e first", toPool, "--of=worker")
			f.Output(run)
			hash := f.Query(`SELECT uuid FROM event JOIN blob ON rid = objid WHERE type = 'ci' AND comment LIKE 'skewed%'`)[0]
			checkin, err := f.Repo.Artifact(t.Context(), hash)
			ocxtest.Must(t, err)
			if ahead := time.Until(checkin.Date).Round(time.Hour); ahead != max(shift, 0) {
				t.Errorf("the check-in is dated %s ahead", ahead)
			}
			f.Output(commit("third", "test -e skewed", "--login", f.Node, "--of=worker"))
			f.Output(commit("fourth", "test -e third", toPool, "--of=worker"))
		})
	}
}

func TestServerIsRestoredBehindAPartition(t *testing.T) {
	t.Parallel()
	f := apart(t)
	running := f.Send(f.Shell("echo up > up; "+awaitGo+"echo result"), toPool)
	f.await(running, "up", "up")
	f.Do("drain", "--root", f.root)
	f.is("draining")
	waiting := f.Send(f.Shell("echo up > up; "+awaitGo+"echo once"), toPool)
	f.Do("backup", "b")
	f.Do("drain", "--off", "--root", f.root)
	f.release(running)
	f.Output(running)
	f.await(waiting, "up", "up")

	f.link(t, "down")
	f.release(waiting)
	f.restore("b")
	f.Start()
	f.counts(waiting, 0, 0)
	f.link(t, "up")
	ocxtest.Contains(t, f.Output(running), "result")
	f.Output(waiting)
	f.Output(f.Send(f.Shell("true"), toPool))
	f.counts(running, 1, 1)
	f.counts(waiting, 1, 1)
	if printed, _ := f.folder(waiting).Stdout().Read(0); string(printed) != "once\n" {
		t.Errorf("the run printed %q", printed)
	}
}
