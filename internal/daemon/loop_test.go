package daemon

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"ocx/internal/client"
	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

func loginOf(t *testing.T, project string) *login {
	d := &Daemon{root: root.Dir(t.TempDir()), log: slog.Default()}
	d.sandboxWorks.Store(true)
	return &login{Daemon: d, log: d.log, common: runstate.Assignment{Project: project, Node: "node"}}
}

func TestAnotherProjectsRunIsLeftAlone(t *testing.T) {
	n, run := loginOf(t, "b"), strings.Repeat("a", 64)
	folder := runstate.For(n.root, run)
	must(t, os.MkdirAll(string(folder), 0o700))
	must(t, folder.Assignment().Jot(runstate.Assignment{Attempt: protocol.Attempt{Run: run}, Project: "a", Node: "node"}))
	l := newLoop(n, new(sync.WaitGroup), protocol.Work{Project: "b"}, nil)
	l.slots[0] = new(runstate.Slot)
	for _, recovered := range []bool{false, true} {
		for _, phase := range []protocol.Phase{protocol.Waiting, protocol.Running} {
			e := &entry{recovered: recovered}
			if l.attend(t.Context(), e, protocol.Offer{Run: run, Phase: phase}); e.busy || l.slots[0] == nil {
				t.Fatalf("listed as %s by another project, the run got a job or a slot", phase)
			}
		}
	}
}

func TestALoopKeepsToOneProject(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"ok": true, "result": {"project": "a", "digest": "new"}}`)
	}))
	defer server.Close()
	n := loginOf(t, "b")
	var err error
	n.server, err = client.New(client.Credentials{Server: server.URL, Login: "node", Password: "secret"})
	must(t, err)
	if err := n.followWork(t.Context(), "old", nil); tool.KindOf(err) != tool.Conflict {
		t.Errorf("a list of another project gave %v", err)
	}
}
