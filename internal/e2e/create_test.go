package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

const echoPattern = `{
  "sandbox": {},
  "parameters": {"tone": {"default": "plain", "choices": ["plain", {"name": "loud", "args": ["very", "loud"]}]}},
  "process": {"command": ["/bin/echo", "$$objective$$", "$$with:tone$$"], "keep": {"stdout_when": "always"}}
}`

func TestFirstRun(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	out, status := p.Text("create", "echo hello from $USER", "--pattern", "run/shell", "--wait")
	if status != 0 {
		t.Fatalf("exit %d:\n%s", status, out)
	}
	ocxtest.Contains(t, out, "hello from run-", "exited 0", p.URL+"/ext/ocx2-cgi/status?run=")

	out, status = p.Text("create", "echo oops >&2; exit 3", "--pattern", "shell", "--wait")
	if status != 1 {
		t.Errorf("a failing program gave exit %d", status)
	}
	ocxtest.Contains(t, out, "oops", "exited 3")

	run := p.Do("create", "true", "--pattern", "run/shell", "--wait")
	var got []string
	for _, post := range p.Posts(run) {
		tag := p.Query(`SELECT value FROM tagxref JOIN tag USING (tagid) JOIN blob USING (rid) WHERE tagname = 'ocx-message' AND uuid = ?`, post.Hash)
		got = append(got, fmt.Sprint(post.Kind(), " ", post.Sender, " ", post.Author, " ", tag))
	}
	if got, want := strings.Join(got, "; "), "run admin admin [run]; started node node [started]; ended node node [ended]"; got != want {
		t.Errorf("the thread is %s, want %s", got, want)
	}
	if e, _ := p.Ended(run); e.Started != p.Posts(run)[1].Hash || !e.IsFinal() || e.Workspace != protocol.Removed {
		t.Errorf("ended = %+v", e)
	}
}

func TestCreateChecksBeforeItWrites(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	good := p.Write("good.json", echoPattern)
	broken := func(old, replacement string) string {
		return p.Write("broken.md", "Words.\n\n```json\n"+strings.Replace(echoPattern, old, replacement, 1)+"\n```\n")
	}
	before := p.Query(`SELECT count(*) FROM blob`)[0]
	p.Stops(tool.Invalid, "line 5, column 17", "create", "x", "--pattern", broken(`"sandbox": {},`, `"sandbox": {},,`))
	p.Stops(tool.Invalid, `did you mean "network"`, "create", "x", "--pattern", broken(`{}`, `{"newtork": true}`))
	p.Stops(tool.Invalid, `did you mean "objective"`, "create", "x", "--pattern", broken(`$$objective$$`, `$$objectve$$`))
	p.Stops(tool.Invalid, "256K", "create", "x", "--pattern", p.Write("huge.md", strings.Repeat(" ", 1<<20)+echoPattern))
	p.Stops(tool.Invalid, "UTF-8", "create", "x", "--pattern", p.Write("utf16.md", "\xff\xfe{\x00}\x00"))
	p.Stops(tool.Invalid, `did you mean "tone"`, "create", "x", "--pattern", good, "--with", "tune=loud")
	p.Stops(tool.Invalid, "plain, loud", "create", "x", "--pattern", good, "--with", "tone=soft")
	p.Stops(tool.Invalid, `"2h"`, "create", "x", "--pattern", good, "--set", "limits.wall=2")
	p.Stops(tool.Invalid, "objective is empty", "create", " ", "--pattern", good)
	p.Stops(tool.NotFound, `did you mean "node"`, "create", "x", "--pattern", good, "--node", "nod")
	p.Stops(tool.NotFound, `did you mean "run/shell"`, "create", "x", "--pattern", "run/shel")
	p.Stops(tool.NotFound, "no branch or check-in", "create", "x", "--pattern", "run/shell", "--of", "nowhere")
	p.Stops(tool.NotFound, "absent.md", "create", "x", "--pattern", "absent.md")
	p.Stops(tool.Refused, "admin is taken", "create", "x", "--pattern", good, "--set", "process.user=admin")
	p.Stops(tool.Refused, "", "create", "x", "--pattern", good, p.AddUser("dana", "goi4"))
	if a := p.Try("create", "x", "--pattern", good, "--dry-run"); !a.OK || len(a.Changes) != 1 {
		t.Errorf("dry run: %+v", a)
	}
	if after := p.Query(`SELECT count(*) FROM blob`)[0]; after != before {
		t.Errorf("the repository went from %s artifacts to %s", before, after)
	}
}

func TestPatternSources(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	page := "\ufeffWords.\r\n\r\n~~~JSON\r\n" + strings.ReplaceAll(echoPattern, "\n", "\r\n") + "\r\n~~~\r\n\r\nMore words.\r\n"
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
	defer web.Close()
	// A value is never read for variables, and never becomes markup or a message.
	objective := "$$run$$ @all `x`\n```json\n{\"ocx\":2,\"stop\":{}}\n```"
	for _, source := range []string{p.Write("windows.md", page), web.URL + "/p?key=private"} {
		run := p.Do("create", objective, "--pattern", source, "--with", "tone=loud")
		if got, want := p.Output(run), objective+" very loud\n"; got != want {
			t.Errorf("%s printed %q, want %q", source, got, want)
		}
		if text := p.Posts(run)[0].Text; strings.Contains(text, "private") || strings.Contains(text, p.Home) {
			t.Errorf("the run tells too much of where its pattern was:\n%s", text)
		}
	}
}

func TestRunOnATicket(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	ticket := p.Do("ticket", "It is slow", "Make it *fast*.")
	echo := p.SignedIn(`grep -o 'ask-[0-9]*' || true`, "process.session=true", "process.deliveries=start", "process.reply=stdout")
	run := p.Send(echo, "--ticket", ticket[:8])
	out, status := p.Text("post", p.URL+"/tktview/"+ticket, "ask-1", "--wait")
	if status != 0 || !strings.Contains(out, "run-"+run[:8]) {
		t.Errorf("post --wait gave %d:\n%s", status, out)
	}
	if row := p.Query(`SELECT title || '/' || status || '/' || (SELECT count(*) FROM ticketchng) FROM ticket`); row[0] != "It is slow/Open/5" {
		t.Errorf("Fossil sees the ticket as %s", row)
	}
	out, _ = p.Text("thread", run)
	ocxtest.Contains(t, out, "Ticket: It is slow", "Make it")
	p.Do("stop", run)
	if e, _ := p.Ended(run); e.Outcome != protocol.Stopped || e.By != p.Admin {
		t.Errorf("ended = %+v", e)
	}
}

func TestThreadAndRerun(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	run := p.Send(p.Shell("echo once"), "--wait")
	for i := range 19 {
		p.Do("post", run, fmt.Sprint("post ", i))
	}
	type thread struct {
		Posts []struct{ Hash, From, Text string }
		More  bool
	}
	first := ocxtest.Call[thread](p, "thread", run[:6])
	rest := ocxtest.Call[thread](p, "thread", run, "--after", first.Posts[len(first.Posts)-1].Hash)
	if len(first.Posts) != 20 || !first.More || len(rest.Posts) != 2 || rest.More || rest.Posts[1].Text != "post 18" {
		t.Errorf("got %d posts, more=%v, then %+v", len(first.Posts), first.More, rest)
	}
	again := p.Do("rerun", run)
	if p.Output(again) != "once\n" || p.Posts(again)[0].Hash != run {
		t.Error("the rerun is not the same run in the same thread")
	}

	p.Stops(tool.Invalid, "ends with an OCX message", "post", run, p.RunText(p.Shell("true")))
	p.Stops(tool.Refused, "moderator", "post", run, "Hello", p.AddUser("held", "go3"))
	p.Stops(tool.Refused, "", "thread", run, p.AddUser("blind", "go"))
	p.Stops(tool.Conflict, "ocx rerun", "resume", run)
	p.Stops(tool.Invalid, "no hash", "status", "xyz")
	if a := p.TryWith(strings.Repeat("x", protocol.MaxPost+1), "post", run, "-"); a.Kind != tool.Invalid || !strings.Contains(a.Stopped, "4") {
		t.Errorf("a post above the limit: %s %s", a.Kind, a.Stopped)
	}
}
