package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/tools/runs"
)

type shownLog struct {
	protocol.Output
	Stored bool
}

// logElsewhere reads a run's log as a machine that never ran it would.
func logElsewhere(t *testing.T, p *ocxtest.Project, run string, args ...string) shownLog {
	reader := p.AddUser("reader"+strings.ToLower(protocol.Short(run)), "o2")
	return ocxtest.Call[shownLog](p, append([]string{"logs", run, reader, "--root", t.TempDir()}, args...)...)
}

func TestAFailedBuildsWholeLogIsKept(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	setSecret(t, n.Project, "key", canary)
	pushWikiPage(n.Project, n.Admin, protocol.EnvironmentPage,
		`{"env": {"KEY": "$$secret:key$$"}, "test": "echo \"first <b>error</b> $KEY\" >&2; seq -f '€ %g' 200000; false"}`)
	run := n.Do("create", "build", "--pattern", "run/build")
	if _, out := n.ends(run, 1, "exited 1"); strings.Contains(out.Stdout, "first") {
		t.Fatal("the record holds the whole log")
	}
	isWhole := func(log shownLog) {
		t.Helper()
		if !log.Stored || !strings.HasPrefix(log.Stdout, "first <b>error</b> [redacted]\n€ 1\n") || strings.Count(log.Stdout, "€") != 200000 {
			t.Errorf("the log has %d bytes, and starts %.100q", len(log.Stdout), log.Stdout)
		}
	}
	isWhole(logElsewhere(t, n.Project, run, "--follow"))
	ocxtest.Must(t, n.folder(run).Stdout().Remove())
	isWhole(ocxtest.Call[shownLog](n.Project, "logs", run))
	text, _ := n.Text("status", run)
	ocxtest.Contains(t, text, "ocx logs "+protocol.Short(run))

	n.AddUser("dana", "o2")
	dana := newSurfer(t, n.URL).logIn("dana")
	dana.open("status?run="+run, http.StatusOK, "Whole log")
	dana.open("output?run="+run, http.StatusOK, "first &lt;b&gt;error&lt;/b&gt; [redacted]", "Later")
	dana.open("output?from=2000000&run="+run, http.StatusOK, "€ 200000", "Earlier")
	n.Stops(tool.Refused, "", "output", run, n.AddUser("outsider", "o"))
	n.Stops(tool.Invalid, "0 or more", "output", run, "--from", "-1")
	ocxtest.Contains(t, n.Output(n.Send(n.SignedIn("ocx logs "+run+" | head -1"))), "first <b>error</b>")

	restored := ocxtest.New(t)
	n.Do("backup", "b")
	restored.Do("restore", n.Home+"/b")
	restored.Start()
	isWhole(ocxtest.Call[shownLog](restored, "logs", run))
}

func TestALogKeepsBothEndsOfWhatIsTooLong(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.Shell(`echo first; yes | head -c 30M; echo last; seq 9999 >&2; exit 1`, `process.keep={"stderr":"0"}`))
	n.ends(run, 1, "exited 1")
	log := logElsewhere(t, n.Project, run)
	head, tail, cut := strings.Cut(log.Stdout, "earlier bytes left out]\n")
	if !cut || !strings.HasPrefix(head, "first\n") || !strings.HasSuffix(tail, "last\n") || min(len(head), len(tail)) < protocol.LogEnd {
		t.Errorf("the log has %d bytes before its gap, and %d after", len(head), len(tail))
	}
	if log.Stderr != "" {
		t.Errorf("a stream that the pattern keeps to the node gave %.50q", log.Stderr)
	}
	if here := ocxtest.Call[shownLog](n.Project, "logs", run); here.Stdout != log.Stdout {
		t.Errorf("the node has %d bytes, and the server %d", len(here.Stdout), len(log.Stdout))
	}
	// It is no build, so another run gets only what the record has.
	ocxtest.Contains(t, n.Output(n.Send(n.SignedIn("ocx --json output "+run+" --bytes 9"))), `"log":false`)
}

func TestALogWaitsForItsServer(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.Shell(`echo >~/begun; ` + awaitGo + `seq 99999; exit 1`))
	n.await(run, "begun", "\n")
	n.Stops(tool.Conflict, "has not ended", "output", run)
	n.Crash()
	n.release(run)
	ocxtest.WaitFor(t, "a try while the server is away", func() bool {
		said, _ := os.ReadFile(n.folder(run).WatcherLog())
		return strings.Contains(string(said), "cannot send the run's log")
	})
	n.Start()
	n.ends(run, 1, "exited 1")
	ocxtest.WaitFor(t, "the log", func() bool {
		return strings.HasPrefix(ocxtest.Call[runs.Piece](n.Project, "output", run).Text, "1\n2\n")
	})
}
