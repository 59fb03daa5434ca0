package workspace

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"ocx/internal/client"
	"ocx/internal/protocol"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

func TestMissingWaitsOutAFullServer(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			fmt.Fprintf(w, `{"ok":false,"kind":%q,"stopped":"database or disk is full"}`, tool.Internal)
		} else {
			fmt.Fprint(w, `{"ok":true,"result":{"hashes":["b"]}}`)
		}
	}))
	defer server.Close()
	node, err := client.New(client.Credentials{Server: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	site := Site{Client: node, Log: slog.New(slog.DiscardHandler)}
	if got, err := site.missing(t.Context(), []string{"a", "b"}); err != nil || !slices.Equal(got, []string{"b"}) {
		t.Errorf("the server lacks %q: %v", got, err)
	}
}

// killedPull leaves the node a clone that was fresh at the code "old", and the journal of a later pull.
// It returns the clone's path, less the extension.
func (n *testNode) killedPull(era string) string {
	w := n.plan(func(g *protocol.Grant) { g.Era, g.Code = era, "new" })
	base := filepath.Join(n.dir.Clones(), w.grant.Project)
	n.must(os.MkdirAll(n.dir.Clones(), 0o700), runstate.File[string](base+".json").Jot("old"),
		os.WriteFile(base+".fossil", nil, 0o600), os.WriteFile(base+".fossil-journal", []byte("to undo"), 0o600))
	if _, _, err := w.nodeClone(n.stopped()); err == nil {
		n.Fatal("a stopped run pulled")
	}
	return base
}

func (n *testNode) stopped() context.Context {
	ctx, stop := context.WithCancel(n.Context())
	stop()
	return ctx
}

func TestAKilledPullLeavesNoFreshClone(t *testing.T) {
	n := newNode(t)
	n.killedPull("")
	earlier := n.plan(func(g *protocol.Grant) { g.Code = "old" })
	if _, lock, err := earlier.nodeClone(n.stopped()); err == nil {
		lock.Close()
		t.Error("a run was given a half-written clone")
	}
}

func TestACloneIsSetAsideWithItsJournal(t *testing.T) {
	base := newNode(t).killedPull("restored")
	left, err := filepath.Glob(base + "*.fossil*")
	if want := []string{base + ".before-restore.fossil", base + ".before-restore.fossil-journal"}; err != nil || !slices.Equal(left, want) {
		t.Errorf("the node has %q: %v", left, err)
	}
}
