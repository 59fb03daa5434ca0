package e2e

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// markup would script the page, or load from afar, wherever it was not kept as text.
const markup = `"'><script>alert(1)</script><img src=//x.invalid> ![a](http://x.invalid/a.png) [b](javascript:alert(1))`

func TestPages(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	admin := newSurfer(t, p.URL)
	home := admin.expect(admin.do(http.MethodGet, p.SignIn, nil), http.StatusOK, "Send your first run", `<header class="site">`, "Console")
	if policy := home.header.Get("Content-Security-Policy"); !strings.Contains(policy, "script-src 'nonce-") {
		t.Errorf("the console's policy is %q", policy)
	}
	admin.expect(admin.do(http.MethodGet, p.URL, nil), http.StatusOK, "Send your first run")
	admin.expect(admin.do(http.MethodGet, p.URL+"/timeline", nil), http.StatusOK, protocol.ToolPath+"/console'>Console</a>")
	p.AddUser("dana", "go2")
	p.AddUser("erin", "goi4jw")

	textStaysText(t, p, admin)
	formsAreGuarded(t, p, admin)
	everyToolHasAPage(t, p, admin)
	aTokenIsShownOnce(t, admin)
	pagesUnderPlainFossil(t, p)
}

func aTokenIsShownOnce(t *testing.T, s *surfer) {
	form := s.form(s.open("token", http.StatusOK), "Dry run", "login", "dana")
	s.expect(s.send("token", form), http.StatusOK, "ocx1_")
	if again := s.expect(s.send("token", form), http.StatusOK, "shown only once"); strings.Contains(again.body, "ocx1_") {
		t.Error("the token was kept, and is shown again")
	}
}

func everyToolHasAPage(t *testing.T, p *ocxtest.Project, s *surfer) {
	for _, entry := range ocxtest.Call[struct {
		Tools []struct{ Name, Where, Withheld string }
	}](p, "list").Tools {
		switch {
		case entry.Where != "server":
			s.open(entry.Name+"?_bare", http.StatusForbidden, "which the server cannot reach")
		case entry.Withheld != "":
			s.open(entry.Name+"?_bare", http.StatusForbidden, entry.Withheld)
		default:
			s.open(entry.Name+"?_bare", http.StatusOK, "<h1>")
		}
	}
	s.open("stauts", http.StatusNotFound, "status")
	s.open("usage?days=x", http.StatusBadRequest, "from 1 to")
	dana := newSurfer(t, p.URL).logIn("dana")
	dana.open("create", http.StatusForbidden, "needs the capability a or R, which dana does not have")
	if page := dana.open("console", http.StatusOK); strings.Contains(page.body, "New run") {
		t.Error("one who may not send a run is offered to")
	}
}

func pagesUnderPlainFossil(t *testing.T, p *ocxtest.Project) {
	base := plainFossil(t, p)
	s := newSurfer(t, base).logIn("erin")
	page := s.open("console", http.StatusOK, `<header class="site">`, `data-source="`+base+protocol.ToolPath+`/console"`)
	if strings.Contains(page.body, "data-events") {
		t.Error("the page expects events, which Fossil cannot stream")
	}
	s.open("assets/page.js", http.StatusOK, "function mend")
	s.open("card?project=p&_name=absent", http.StatusNotFound, `name="_name" value="absent"`)
	s.expect(s.do(http.MethodGet, base+"/ext/ocx2-cgi-next/echo?word=hi&json=true", nil), http.StatusOK, `"login":"erin"`)
	formsAreGuarded(t, p, s)
}

func textStaysText(t *testing.T, p *ocxtest.Project, s *surfer) {
	fossiltest.Checkout(t, p.Repo).Commit(map[string]string{"a": "a\n"})
	p.SavePattern("run/odd", p.Checkout(`echo "$M"; echo "$M" >&2; echo "$M" >"<img src=x>"; fossil addremove
		fossil settings verify-comments off; fossil commit -m "$M" --branch "$USER"`,
		`parameters={"m":{"doc":`+strconv.Quote(markup)+`}}`, "process.env.M=$$with:m$$"))
	form := s.form(s.open("create", http.StatusOK), "Objective", "objective", markup, "pattern", "run/odd", "_with run/odd m", markup, "_with run/claude model", "x", "dry_run", "true")
	pages := []webPage{s.expect(s.send("create", form), http.StatusOK, "This was a dry run", "It has no network")}
	form.Del("dry_run")
	run := s.expect(s.send("create", form), http.StatusOK, "Conversation").url.Query().Get("run")
	p.Output(run)
	p.Do("post", run, markup)
	question := p.Do("post", run, markup, "--for", p.Admin, "--options", markup, "--stakes", markup, "--references", markup)
	for _, name := range []string{"console", "status", "status?run=" + run, "diff?run=" + run, "thread?of=" + run, "unaudited", "echo?word=" + url.QueryEscape(markup)} {
		pages = append(pages, s.open(name, http.StatusOK, "&lt;script&gt;"))
	}
	for _, page := range pages {
		for _, live := range []string{"<script>alert", "<img", `href="javascript`} {
			if strings.Contains(page.body, live) {
				t.Errorf("%s holds %s", page.url, live)
			}
		}
	}
	if page := s.open("status?run="+run, http.StatusOK, "ended the run: exited 0"); strings.Contains(page.body, "&quot;ocx&quot;") {
		t.Error("the conversation shows a message as JSON")
	}

	s.expect(s.send("post", s.form(s.open("console", http.StatusOK), "recommended")), http.StatusOK, "Nothing waits on you")
	if decisions := p.Reports(question, protocol.KindDecision); len(decisions) != 1 {
		t.Errorf("the button made %d decisions", len(decisions))
	}
	changes := s.open("diff?run="+run, http.StatusOK, "Not ready to land")
	changes = s.expect(s.send("audit", s.form(changes, "verdict", "note", "Fine.", "against", "It", "verdict", "pass")), http.StatusOK, ">audited<")
	s.expect(s.send("land", s.form(changes, "Land on trunk")), http.StatusForbidden, "no CI verdict", "Nothing was changed")
	s.expect(s.send("land", s.form(changes, "Land on trunk", "force", "true")), http.StatusOK, "It is on trunk")
}

func formsAreGuarded(t *testing.T, p *ocxtest.Project, s *surfer) {
	ticket := p.Do("ticket", "A ticket", "For "+s.base)
	page := s.open("post?to="+ticket+"&text=By+a+link", http.StatusOK, "By a link")
	form := func(given ...string) url.Values { return s.form(page, "Dry run", append(given, "to", ticket)...) }

	for _, token := range []string{"", "0123"} {
		s.expect(s.send("post", form("text", "Forged words", "csrf", token)), http.StatusForbidden, "did not come from a page of this project", "Forged words")
		s.expect(s.send("post?json=true", form("text", "Forged", "csrf", token)), http.StatusForbidden, string(tool.Refused))
	}
	s.expect(s.send("post?json=true&text=Forged&to="+ticket, nil), http.StatusForbidden)
	s.expect(s.send("post", form("text", "Dry", "dry_run", "true")), http.StatusOK, "This was a dry run")
	s.expect(s.send("post", form("text", "Kept words", "stakes", "high")), http.StatusBadRequest, "Kept words", "Nothing was changed")

	var clicks sync.WaitGroup
	twice := form("text", "Once\r\nonly")
	for range 3 {
		clicks.Go(func() {
			if done := s.send("post", twice); done.status != http.StatusOK || !done.url.Query().Has("_done") {
				t.Errorf("a click led to %s, with %d:\n%s", done.url, done.status, done.body)
			}
		})
	}
	clicks.Wait()
	s.expect(s.send("post", form("text", "Edited, and sent again")), http.StatusOK)
	if posts := p.Posts(ticket); len(posts) != 3 || posts[1].Text != "Once\nonly" {
		t.Errorf("the ticket holds %+v", posts)
	}

	login := newSurfer(t, s.base).open("status?run=abcd", http.StatusOK).url
	if want := s.base + "/login?g=" + url.QueryEscape("ext/ocx2-cgi/status?run=abcd"); login.String() != want {
		t.Errorf("a visitor is sent to %s, want %s", login, want)
	}
}

// plainFossil serves the project's folder as a list of repositories, and returns the project's URL in it.
func plainFossil(t *testing.T, p *ocxtest.Project) string {
	t.Helper()
	ext := filepath.Join(p.Home, "ext")
	ocxtest.Must(t, os.Mkdir(ext, 0o755))
	for _, name := range []string{"ocx2-cgi", "ocx2-cgi-next"} {
		ocxtest.Must(t, os.Symlink(p.Command().Path, filepath.Join(ext, name)))
	}
	ocxtest.Must(t, p.Repo.SetConfig(t.Context(), map[string]string{"backoffice-disable": "1"}))
	l, err := net.Listen("tcp", "127.0.0.1:0")
	ocxtest.Must(t, err)
	t.Cleanup(func() { l.Close() })
	// A process for each connection is what `fossil server` does, and this way no port has to be guessed.
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			socket, _ := conn.(*net.TCPConn).File()
			cmd := exec.Command("fossil", "http", filepath.Dir(p.Repository), "--nojail", "--nodelay", "--extroot", ext)
			cmd.Env, cmd.Stdin, cmd.Stdout = []string{"FOSSIL_HOME=" + p.Home}, socket, socket
			go func() {
				_ = cmd.Run() // A failure shows in the answer.
				socket.Close()
				conn.Close()
			}()
		}
	}()
	return "http://" + l.Addr().String() + "/" + strings.TrimSuffix(filepath.Base(p.Repository), ".fossil")
}

func TestACGISetUpWrongSaysSo(t *testing.T) {
	t.Parallel()
	p := ocxtest.New(t)
	for repository, want := range map[string]string{"": "--extroot", p.Write("text.fossil", "no repository"): "text.fossil"} {
		cmd := p.Command()
		cmd.Args, cmd.Env = []string{"ocx2-cgi"}, []string{"REQUEST_METHOD=GET", "FOSSIL_REPOSITORY=" + repository}
		out, err := cmd.Output()
		ocxtest.Must(t, err)
		ocxtest.Contains(t, string(out), "Status: 500", "set up wrong", want)
	}
}
