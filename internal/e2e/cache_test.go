package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

func withCache(layers protocol.Layers, at string, shared bool) protocol.Layers {
	layers.Workspace = append(layers.Workspace, protocol.Step{Step: protocol.StepCache, Name: "c", At: at, Shared: shared})
	return layers
}

func TestCacheIsKeptApart(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	layers := withCache(p.Checkout("printf x >> deps/count; cat deps/count"), "$$tree$$/deps", false)
	page, err := json.Marshal(layers)
	ocxtest.Must(t, err)
	want := func(why, count, run string) {
		t.Helper()
		if got := strings.TrimSpace(p.Output(run)); got != count {
			t.Errorf("%s: its cache held %q, want %q", why, got, count)
		}
		if ended, _ := p.Ended(run); ended.Workspace != protocol.Removed {
			t.Errorf("%s: its workspace was %s", why, ended.Workspace)
		}
	}
	pushWikiPage(p, p.Admin, "run/count", string(page))
	want("a page's first run", "x", p.Do("create", "a", "--pattern", "run/count"))
	pushWikiPage(p, p.Admin, "run/count", string(page)+"\n\n")
	want("its next version", "xx", p.Do("create", "b", "--pattern", "run/count"))
	want("a named user", "x", p.Do("create", "c", "--pattern", "run/count", "--set", "process.user=builder"))
	want("a file", "x", p.Send(layers))

	p.AddUser("writer", "oijk")
	theirs := pushWikiPage(p, "writer", "run/count", string(page))
	stated := protocol.Run{Objective: "d", Layers: layers, Pattern: &protocol.PatternRef{Name: "run/count", Version: theirs}}
	want("a version that no admin saved", "xx", p.Push(p.Admin, ocxtest.Forum(p.Admin, "", stated.Message(p.Node, "").Text("A run."))))
}

func TestCacheIsHeldByOneRun(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	holder := p.Send(withCache(p.Shell("echo held > /cache/f; echo ready; exec sleep infinity"), "/cache", false))
	ocxtest.WaitFor(t, "the first run to hold the cache", func() bool {
		text, _ := p.Text("logs", holder)
		return strings.Contains(text, "ready")
	})
	waiter := func() string {
		run := p.Send(withCache(p.Shell("cat /cache/f"), "/cache", false))
		ocxtest.WaitFor(t, "status to say what the run waits for", func() bool {
			text, _ := p.Text("status", run)
			return strings.Contains(text, "waiting for the cache c")
		})
		return run
	}
	stopped := waiter()
	p.Do("stop", stopped)
	if ended, _ := p.Ended(stopped); ended.Outcome != protocol.Stopped {
		t.Errorf("a waiting run that was stopped ended: %s", ended.Summary())
	}
	next := waiter()
	p.Do("stop", holder)
	ocxtest.Contains(t, p.Output(next), "held")
}

func TestCacheWaitEndsWhileTheServerIsAway(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	holder := n.Send(withCache(n.Shell("echo up > up; "+awaitGo), "/cache", false))
	n.await(holder, "up", "up")
	waiter := n.Send(withCache(n.Shell("echo up > up; sleep 999"), "/cache", false))
	n.awaitStanding(waiter, "idle")
	ocxtest.WaitFor(t, "the node to hear that the run may start", func() bool {
		claim, _ := n.folder(waiter).Claim().Load()
		return claim.Granted
	})
	n.Crash()
	n.release(holder)
	n.await(waiter, "up", "up")
	n.Start()
	n.awaitStanding(waiter, "working")
}

func TestSharedCacheServesRunsAtOnce(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	meet := func(mine, theirs string) string {
		return p.Send(withCache(p.Shell("touch /cache/"+mine+"; until test -e /cache/"+theirs+"; do sleep 0.02; done"), "/cache", true))
	}
	a, b := meet("a", "b"), meet("b", "a")
	p.Output(a)
	p.Output(b)
}

func TestCacheIsNotBoundBehindALink(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	layers := withCache(p.Shell("true"), "$$workspace$$/a/cache", false)
	layers.Workspace = append(layers.Workspace, protocol.Step{Step: protocol.StepCommand, Command: []string{"sh", "-c", "mv a b && ln -s b a"}})
	ended, _ := p.Ended(p.Send(layers))
	ocxtest.Contains(t, ended.Why, "is a symbolic link")
}
