package e2e

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
)

// A build that stayed paused would leave its check-in with no verdict, and sixteen of them would stop CI for good.
func TestALostBuildStartsAfresh(t *testing.T) {
	t.Parallel()
	h := newHistorian(t, ocxtest.Up(t))
	hooks := &hookServer{taken: map[string][]string{}}
	server := httptest.NewServer(hooks)
	t.Cleanup(server.Close)
	if a := h.TryWith(server.URL+"/told", "webhook", h.Admin, "--format", "ntfy"); !a.OK {
		t.Fatal(a.Stopped)
	}
	checkin := h.commit(h.root, "", "tests", "ocx-tests.json", testsThatRun("mkdir output || exit; until [ -e ../go ]; do sleep 0.05; done"))
	h.push(h.Admin)
	build := h.Do("create", "Build it", "--pattern", "run/build", "--of", checkin)
	awaitTest := func(attempt int) (workspace string) {
		h.Nth(build, protocol.KindStarted, attempt)
		ocxtest.WaitFor(t, "the test to begin", func() bool {
			found, _ := filepath.Glob(filepath.Join(h.Root, "workspaces", "*", build, "tree", "output")) // The pattern is sound.
			if len(found) == 0 {
				return false
			}
			workspace = filepath.Dir(filepath.Dir(found[0]))
			_, err := os.Stat(filepath.Join(workspace, "old"))
			return err != nil
		})
		return workspace
	}
	for attempt := 1; attempt <= 3; attempt++ {
		ocxtest.Must(t, os.WriteFile(filepath.Join(awaitTest(attempt), "old"), nil, 0o600))
		watcher, err := runstate.For(root.Dir(h.Root), build).LiveWatcher()
		ocxtest.Must(t, err)
		ocxtest.Must(t, watcher.Signal(syscall.SIGKILL))
		watcher.Close()
		h.Nth(build, protocol.KindEnded, attempt)
	}

	// One that is lost again and again may be the cause of that. The server writes what it owes in order,
	// so once it has refused a later run, it has let this one be.
	h.Ended(h.Push(h.Admin, ocxtest.Forum(h.Admin, "", protocol.Run{Objective: "later", Layers: h.Shell("true")}.Message("no-node", "").Text("A run."))))
	if resumes := h.Reports(build, protocol.KindResume); len(resumes) != 2 {
		t.Fatalf("a build that was lost three times was resumed %d times", len(resumes))
	}

	if told := hooks.await(t, "/told", "refused"); len(told) != 2 {
		t.Errorf("want word of the last loss and of the refusal, got %q", told)
	}

	h.Do("resume", build)
	ocxtest.Must(t, os.WriteFile(filepath.Join(awaitTest(4), "go"), nil, 0o600))
	ocxtest.WaitFor(t, "the verdict", func() bool { return h.ci(checkin) != "" })
	if verdict := h.ci(checkin); verdict != protocol.Pass {
		t.Errorf("ci is %s", verdict)
	}
}
