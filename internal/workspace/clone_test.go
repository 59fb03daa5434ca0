package workspace

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"ocx/internal/client"
	"ocx/internal/fossil"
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

func TestAFailedPullIsTriedAgainAfterGrowingPauses(t *testing.T) {
	passing := errors.New("database is locked")
	for name, test := range map[string]struct {
		fault            error
		lasts, stopAfter time.Duration
		wantTries        int
		wantEnd          time.Duration
		wantErr          error
	}{
		"a passing fault": {passing, time.Minute, time.Hour, 9, 63750 * time.Millisecond, nil},
		"a lasting fault": {passing, time.Hour, time.Hour, fetchTries, 303750 * time.Millisecond, passing},
		"a stop":          {passing, time.Hour, time.Second, 3, time.Second, context.DeadlineExceeded},
		"a wrong login":   {fossil.ErrBadLogin, time.Hour, time.Hour, 1, 0, fossil.ErrBadLogin},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), test.stopAfter)
			defer cancel()
			site := Site{Log: slog.New(slog.DiscardHandler), Waiting: func(string) {}}
			began, tries := time.Now(), 0
			err := site.persist(ctx, func() error {
				tries++
				if time.Since(began) < test.lasts {
					return test.fault
				}
				return nil
			}, func() error { return nil })
			if !errors.Is(err, test.wantErr) || tries != test.wantTries || time.Since(began) != test.wantEnd {
				t.Errorf("%s: %d tries in %v ended with %v", name, tries, time.Since(began), err)
			}
		})
	}
}
