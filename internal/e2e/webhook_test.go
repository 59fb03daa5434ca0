package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/ocxtest"
	"ocx/internal/tool"
)

// A hookServer keeps the messages that it takes. The path /stuck never answers, and /flaky refuses its first.
type hookServer struct {
	mu      sync.Mutex // guards both
	taken   map[string][]string
	refused bool
}

func (h *hookServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // One that is cut short fails the comparison.
	if r.URL.Path == "/stuck" {
		<-r.Context().Done()
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if r.URL.Path == "/flaky" && !h.refused {
		h.refused = true
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	h.taken[r.URL.Path] = append(h.taken[r.URL.Path], r.Header.Get("Title")+"|"+string(body)+"|"+r.Header.Get("Click"))
}

// await returns all that a path has taken, once the last of it holds part.
func (h *hookServer) await(t *testing.T, path, part string) (taken []string) {
	t.Helper()
	ocxtest.WaitFor(t, "a notification with "+part, func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		taken = slices.Clone(h.taken[path])
		return len(taken) > 0 && strings.Contains(taken[len(taken)-1], part)
	})
	return taken
}

func TestWebhookTellsEachEventOnce(t *testing.T) {
	t.Parallel()
	hooks := &hookServer{taken: map[string][]string{}}
	server := httptest.NewServer(hooks)
	t.Cleanup(server.Close)
	p := ocxtest.Up(t)
	ocxtest.Must(t, p.Repo.SetLetters(t.Context(), "nobody", ""))
	ocxtest.Must(t, p.Repo.SetLetters(t.Context(), "anonymous", ""))
	dana := p.AddUser("dana", "4")
	p.AddUser("lee", "4")
	thread := p.Push(p.Admin, ocxtest.Forum(p.Admin, "", "A thread."))
	ask := func(user, text string) string {
		return p.Push(p.Admin, ocxtest.Forum(p.Admin, thread, messagePost(`{"ocx":2,"to":%q,"question":{"question":%q}}`, user, text)))
	}
	set := func(user, path string, args ...string) {
		if a := p.TryWith("\ufeff"+server.URL+path+"\r\n", append([]string{"webhook", user}, args...)...); !a.OK || strings.Contains(string(a.Result), path) {
			t.Fatalf("setting a webhook: %s%s", a.Stopped, a.Result)
		}
	}
	p.Stops(tool.Refused, "capability a", "webhook", "dana", "--test", dana)
	p.Stops(tool.Invalid, "standard input", "webhook", "dana")
	ask("admin", "Before?")
	set("admin", "/flaky")
	set("lee", "/stuck")
	set("dana", "/slack-hook", "--format", "slack", "--links", "https://code.example/")

	ask("lee", "Anyone?")
	first := ask("admin", "First?")
	hooks.await(t, "/flaky", "First?")
	p.Do("stop", p.Send(p.Shell("true"), "--manual"))
	p.Output(p.Send(p.Shell("true")))
	failed := p.Send(p.Shell("exit 3"))
	hooks.await(t, "/flaky", "exited 3")
	text, _ := p.Text("console")
	ocxtest.Contains(t, text, "Ended badly: "+failed[:10], "ocx rerun "+failed[:10])

	p.Crash()
	removeIndex(t, p)
	p.Start()
	last := ask("admin", "Last?")
	name := strings.TrimSuffix(filepath.Base(p.Repository), ".fossil")
	want := []string{
		name + ": admin has a question for admin|First?|" + p.URL + "/forumpost/" + first,
		name + ": run " + failed[:10] + " ended badly|a test\nEnded: exited 3.|" + p.URL + "/forumpost/" + failed,
		name + ": admin has a question for admin|Last?|" + p.URL + "/forumpost/" + last,
	}
	if diff := cmp.Diff(want, hooks.await(t, "/flaky", "Last?")); diff != "" {
		t.Errorf("the notifications (-want +got):\n%s", diff)
	}

	text, _ = p.Text("post", p.Do("ticket", "Private", "Words."), "Unreadable?", "--for", "dana")
	ocxtest.Contains(t, text, "dana cannot see it yet")
	ask("dana", "Readable?")
	if taken := hooks.await(t, "/slack-hook", "Readable?"); len(taken) != 1 || !strings.Contains(taken[0], "https://code.example/forumpost/") {
		t.Errorf("dana was told %q", taken)
	}
	if a := p.Try("webhook", "dana", "--test", "--dry-run"); !a.OK || strings.Contains(string(a.Result), "tested") {
		t.Errorf("a dry run answered %s%s", a.Stopped, a.Result)
	}
	if a := p.TryWith(server.URL, "webhook", "dana", "--links", "https://code.example/?"); a.OK {
		t.Error("links that would be a query were taken")
	}
	p.Do("webhook", "dana", "--test")
	hooks.await(t, "/slack-hook", "a test")
	p.Do("webhook", "dana", "--remove")
	p.Stops(tool.NotFound, "has no webhook", "webhook", "dana", "--test")
}

func TestWebhookLosesNothingWhileTheVaultFails(t *testing.T) {
	t.Parallel()
	hooks := &hookServer{taken: map[string][]string{}}
	server := httptest.NewServer(hooks)
	t.Cleanup(server.Close)
	n := upNode(t, "")
	if a := n.TryWith(server.URL+"/flaky", "webhook", "admin"); !a.OK {
		t.Fatalf("setting a webhook: %s", a.Stopped)
	}
	n.editVault(`CREATE TRIGGER stuck BEFORE UPDATE ON webhook WHEN new.told < old.told BEGIN SELECT raise(ABORT, 'no way back'); END`)
	n.Send(n.Shell("exit 3"))
	n.AwaitLog("no way back")
	n.editVault(`DROP TRIGGER stuck`)
	if taken := hooks.await(t, "/flaky", "exited 3"); len(taken) != 1 {
		t.Errorf("the admin was told %q", taken)
	}
}
