package e2e

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/client"
	"ocx/internal/ocxtest"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

func TestANodeJoins(t *testing.T) {
	t.Parallel()
	p, m := ocxtest.Up(t), ocxtest.New(t)
	m.Stops(tool.Setup, "ocx register", "daemon")
	m.Do("register", p.URL, "--dry-run")
	if _, err := os.Stat(m.Root); err == nil {
		t.Error("a dry run made the root")
	}
	asked := ocxtest.Call[registration](m, "register", p.URL)
	code := savedLogin(t, asked.Credentials).Code
	if again := ocxtest.Call[registration](m, "register", p.URL+"/"); again != asked || code == "" || strings.Contains(asked.Link, code) {
		t.Errorf("with the code %q it asked for %+v, and then %+v", code, asked, again)
	}
	startDaemon(m)
	m.AwaitLog("waiting for an admin")

	admin, letters := newGuest(t, nil), func() string {
		return strings.Join(p.Query(`SELECT cap FROM user WHERE login = ?`, asked.Login), "")
	}
	admin.visit(p.SignIn, nil)
	ocxtest.Contains(t, admin.visit(asked.Link, nil).body, asked.Login, "see the secrets that they use (N)")
	if letters() != "" {
		t.Fatal("opening the link made the login")
	}
	ocxtest.Contains(t, admin.press(asked.Link).body, "ocx environment --node "+asked.Login)
	if letters() != "goC4wN" {
		t.Fatalf("the node holds %q", letters())
	}
	ocxtest.Contains(t, p.Output(p.Send(p.Checkout("fossil branch current"), "--node", asked.Login)), "trunk")
	if saved := savedLogin(t, asked.Credentials); saved.Code != "" || saved.Password == "" {
		t.Error("the password has not replaced the code")
	}
	for _, page := range []string{"collect?json=true&", "collect?"} {
		seen := admin.visit(p.URL+"/ext/ocx2-cgi/"+page+"login="+asked.Login+"&code="+code, nil)
		if strings.Contains(seen.body, savedLogin(t, asked.Credentials).Password) || strings.Contains(seen.body, "is approved") {
			t.Errorf("%s took the code in a URL", page)
		}
	}

	// Senders notice nothing until an admin trusts the new node.
	if sent := ocxtest.Call[struct{ Node string }](p, "create", "true", "--pattern", "run/shell", "--dry-run"); sent.Node != p.Node {
		t.Errorf("a run would go to %s", sent.Node)
	}
	sender := p.AddUser("rae", "goi4R")
	p.SavePattern("run/named", p.SignedIn("true", `senders=["R"]`, `process.user="helper"`))
	p.Stops(tool.Refused, "not among the nodes", "create", "x", "--pattern", "run/named", "--node", asked.Login, sender)
	p.Stops(tool.NotFound, "no node", "environment", "--node", "rae")
	p.Do("environment", "--node", asked.Login)
	p.Do("create", "x", "--pattern", "run/named", "--node", asked.Login, "--dry-run", sender)
}

func TestAPersonJoins(t *testing.T) {
	t.Parallel()
	p, m := ocxtest.Up(t), ocxtest.New(t)
	asked := ocxtest.Call[registration](m, "register", p.URL, "--as", "person", "--login", "ann")
	m.Stops(tool.Unauthenticated, asked.Link, "status")
	p.Do("approve", asked.Link)
	m.Do("ticket", "A title", "Words.")
	if savedLogin(t, asked.Credentials).Pending() || !ocxtest.Call[registration](m, "register", p.URL, "--as", "person").Approved {
		t.Error("her first command did not collect her password")
	}
	run := m.Do("create", `ocx open; echo x >x; fossil add x; fossil commit -m hers --branch "$USER"`, "--pattern", "run/shell")
	_, output := p.Ended(run)
	ocxtest.Contains(t, output.Stdout+output.Stderr, "a run cannot sign a browser in", "New_Version")

	opened := m.Write("opened", "")
	m.Env = []string{"BROWSER=" + m.Write("browser", "#!/bin/sh\nprintf %s \"$1\" >"+opened+"\n")}
	ocxtest.Must(t, os.Chmod(filepath.Join(m.Home, "browser"), 0o700))
	link := ocxtest.Call[struct{ Link string }](m, "open").Link
	ocxtest.WaitFor(t, "the browser to get the link", func() bool { got, _ := os.ReadFile(opened); return string(got) == link })
	first, second := newGuest(t, nil), newGuest(t, nil)
	first.visit(link, nil)
	first.is(p.URL, "ann")
	if seen := second.visit(link, nil); seen.status != http.StatusForbidden {
		t.Errorf("the link worked twice: %d", seen.status)
	}

	// Joining another project keeps the first within reach.
	joinAs(p, p, p.URL, "--as", "person", "--login", "bea")
	p.Do("register", p.URL)
	if me := ocxtest.Call[struct{ Login string }](p, "echo", "x"); me.Login != "bea" || len(root.Dir(p.Root).Logins("former-admin")) != 1 {
		t.Errorf("the default login is %s, and the root holds %q", me.Login, root.Dir(p.Root).Logins("*"))
	}
}

func TestWhatALinkNeverGrants(t *testing.T) {
	t.Parallel()
	p, m := ocxtest.Up(t), ocxtest.New(t)
	dana := p.AddUser("Dana", "goi4R")
	ocxtest.Must(t, p.Repo.SetLetters(t.Context(), "reader", "v"))
	ocxtest.Must(t, p.Repo.SetLetters(t.Context(), "developer", "s"))
	link := func(login, letters string) string {
		return client.Credentials{Server: p.URL, Login: login, Request: client.Request{Code: "code", Capabilities: letters}}.Link()
	}
	before := p.Query(`SELECT login || cap || pw FROM user`)
	for _, c := range []struct {
		login, letters string
		kind           tool.Kind
		why            string
	}{
		{"x", "ga", tool.Refused, "never grants admin"},
		{"x", "s", tool.Refused, "never grants admin"},
		{"x", "u", tool.Refused, "categories"},
		{"x", "v", tool.Refused, "categories"},
		{"x", "gS", tool.Invalid, "no capability"},
		{"x", "g\x00", tool.Invalid, "no capability"},
		{"x", "", tool.Invalid, "at least one"},
		{"admin", "g", tool.Conflict, "exists"},
		{"node", "goC4wN", tool.Conflict, "pool"},
		{"dana", "g", tool.Conflict, "exists"},
		{"run-1234", "g", tool.Refused, "reserved"},
		{"ocx-server", "g", tool.Refused, "reserved"},
		{"nobody", "g", tool.Refused, "reserved"},
		{"<b>", "g", tool.Invalid, "lower-case"},
	} {
		p.Stops(c.kind, c.why, "approve", link(c.login, c.letters))
	}
	p.Stops(tool.Refused, "capability a", "approve", link("x", "g"), dana)
	p.Stops(tool.Invalid, "quotes", "approve", p.URL+client.ApprovePath+"?capabilities=g")
	m.Stops(tool.Refused, "never grants admin", "register", p.URL, "--capabilities", "s")
	m.Stops(tool.Setup, "unencrypted", "register", "http://ocx.invalid")
	if after := p.Query(`SELECT login || cap || pw FROM user`); strings.Join(after, " ") != strings.Join(before, " ") {
		t.Errorf("the users were %q, and are %q", before, after)
	}

	p.Do("approve", link("x", "g"))
	p.Do("approve", link("x", "g"))
	p.Stops(tool.Conflict, "exists", "approve", link("x", "gi"))
	if m.TryWith("another", "collect", "x", "--server", p.URL).OK || !m.TryWith("code\n", "collect", "x", "--server", p.URL).OK {
		t.Error("only its own code should collect a password")
	}
	visitor := newGuest(t, nil)
	visitor.visit(p.URL+"/login", url.Values{"u": {"x"}, "p": {"code"}})
	visitor.is(p.URL, "")

	p.Do("approve", "--login", "y", "--capabilities", "g", "--for", "Dana")
	p.Stops(tool.Conflict, "not been approved for you", "collect", "y", "--mine")
	_, err := p.Repo.SignIn(t.Context(), "y", ocxtest.Call[client.Credentials](p, "collect", "y", "--mine", dana).Password)
	ocxtest.Must(t, err)
}

func TestOneDaemonServesSeveralProjects(t *testing.T) {
	t.Parallel()
	a, b, m := ocxtest.Up(t), ocxtest.Up(t), ocxtest.New(t)
	m.Write("root/settings/node.json", `{"slots": 2}`)
	ocxtest.Must(t, client.Credentials{Server: b.URL, Login: "gone", Password: "wrong"}.Save(filepath.Join(m.Root, "credentials/stale/node.json")))
	joinAs(m, a, a.URL, "--login", "far")
	daemon := startDaemon(m)
	held := func(p *ocxtest.Project) string {
		return p.Send(p.Shell(`until [ -e go ]; do sleep 0.02; done; echo released`), "--node", "far")
	}
	release := func(run string) {
		var space runstate.Workspace
		ocxtest.WaitFor(t, "the run's workspace", func() bool {
			space, _ = runstate.For(root.Dir(m.Root), run).Workspace().Load()
			return space.Path != "" && os.WriteFile(filepath.Join(space.Path, "go"), nil, 0o644) == nil
		})
	}
	ofA := held(a)
	a.Started(ofA)

	// A file that is copied in while the daemon runs, as for a pool.
	elsewhere := joinAs(ocxtest.New(t), b, b.URL, "--login", "far")
	ocxtest.Must(t, savedLogin(t, elsewhere.Credentials).Save(filepath.Join(m.Root, "credentials/b/node.json")))
	ofB := held(b)
	b.Started(ofB)
	third := b.Send(b.Shell("echo third"), "--node", "far")

	a.Crash()
	ocxtest.Kill(daemon)
	startDaemon(m)
	ocxtest.WaitFor(t, "the third run to queue behind both projects' runs", func() bool {
		queue, _ := filepath.Glob(filepath.Join(m.Root, "runs/slots/*"))
		return len(queue) >= 3
	})
	if started := b.Reports(third, "started"); len(started) > 0 {
		t.Error("three runs share two slots")
	}
	release(ofB)
	ocxtest.Contains(t, b.Output(ofB)+b.Output(third), "released", "third")
	a.Start()
	release(ofA)
	ocxtest.Contains(t, a.Output(ofA), "released")
	m.AwaitLog("stale/node.json")
}
