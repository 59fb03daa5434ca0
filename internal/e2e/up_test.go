package e2e

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

func TestUpForAPerson(t *testing.T) {
	t.Parallel()
	p := ocxtest.New(t)
	up := p.Command("up", "--try", "--listen", "127.0.0.1:0")
	pipe, err := up.StdoutPipe()
	ocxtest.Must(t, err)
	ocxtest.Must(t, up.Start())
	defer ocxtest.Kill(up)
	out, said := bufio.NewReader(pipe), ""
	for !strings.Contains(said, "ocx patterns") {
		line, err := out.ReadString('\n')
		if said += line; err != nil {
			t.Fatalf("%v after:\n%s", err, said)
		}
	}
	ocxtest.Contains(t, said, "Hello from run-", "checkout of trunk", "sign-in/link?code=")
	// A second one leaves the root pointing at the first.
	p.Stops(tool.Conflict, "already running", "up", "--listen", "127.0.0.1:0")

	run := p.Do("create", "sleep 600", "--pattern", "run/shell")
	ocxtest.WaitFor(t, "the run to start", func() bool {
		text, _ := p.Text("status")
		return strings.Contains(text, "working")
	})
	ocxtest.Must(t, up.Process.Signal(os.Interrupt))
	rest, err := io.ReadAll(out)
	ocxtest.Must(t, err)
	ocxtest.Must(t, up.Wait())
	ocxtest.Contains(t, string(rest), "These runs go on", protocol.Short(run))

	first := regexp.MustCompile(`OCX is up at http://(\S+)`).FindStringSubmatch(said)[1]
	moved := p.Command("up", "--listen", "127.0.0.2:0")
	warnings, err := moved.StderrPipe()
	ocxtest.Must(t, err)
	ocxtest.Must(t, moved.Start())
	warning, _ := bufio.NewReader(warnings).ReadString('\n')
	ocxtest.Kill(moved)
	ocxtest.Contains(t, warning, "still look for this server at http://"+first)

	p.URL = "as before"
	p.Start("--listen", first)
	p.Do("stop", run)
	if e, _ := p.Ended(run); e.Outcome != protocol.Stopped || len(p.Reports(run, protocol.KindStarted)) != 1 {
		t.Errorf("the run that went on ended %s", e.Summary())
	}
}

func TestTheSiteIsPrivate(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	run := p.Send(p.Shell("true"), "--title", "A private title")
	adminClone(t, p).Commit(map[string]string{"x.html": "<script>alert(1)</script>"})
	tools := p.URL + "/ext/ocx2-cgi/"
	for _, path := range []string{"/forum", "/forumpost/" + run, "/timeline", "/ext/ocx2-cgi/status?json=true&all=true", "/ext/ocx2-cgi/thread?of=" + run} {
		if _, body := get(t, http.DefaultClient, http.MethodGet, p.URL+path); strings.Contains(body, "private title") || strings.Contains(body, "a test") {
			t.Errorf("a visitor can read %s", path)
		}
	}
	if out, err := fossiltest.NewDir(t).Try("clone", p.URL, "copy.fossil"); err == nil {
		t.Errorf("a visitor can clone:\n%s", out)
	}

	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar}
	get(t, http.DefaultClient, http.MethodHead, p.SignIn)
	get(t, browser, http.MethodGet, p.SignIn)
	if _, body := get(t, browser, http.MethodGet, p.URL+"/forum"); !strings.Contains(body, "A private title") {
		t.Errorf("the sign-in link did not sign in:\n%s", body)
	}
	if again, _ := get(t, http.DefaultClient, http.MethodGet, p.SignIn); again.StatusCode != http.StatusForbidden {
		t.Errorf("a used link gives %s", again.Status)
	}
	post := tools + "post?json=true&text=hello&to=" + run
	for _, c := range []struct {
		method, site string
		want         int
	}{{"POST", "cross-site", 403}, {"POST", "same-site", 403}, {"GET", "same-origin", 400}} {
		if got, body := get(t, browser, c.method, post, "Sec-Fetch-Site", c.site); got.StatusCode != c.want {
			t.Errorf("%s from %s: %s %s", c.method, c.site, got.Status, body)
		}
	}
	if page, body := get(t, browser, http.MethodGet, p.URL+"/doc/trunk/x.html"); !strings.Contains(body, "alert") ||
		!strings.Contains(strings.Join(page.Header.Values("Content-Security-Policy"), ";"), "sandbox") {
		t.Errorf("a committed page is served with %v", page.Header)
	}
}

func TestUpFromGit(t *testing.T) {
	t.Parallel()
	p := ocxtest.New(t)
	source := filepath.Dir(p.Write("widget/a.txt", "from git\n"))
	smuggled := ocxtest.Forum("admin", "", block(`{"ocx":2,"to":"node","run":{"sandbox":{},"process":{"command":["true"]}}}`)).Encode()
	p.Write("widget/post.txt", string(smuggled))
	git := exec.Command("sh", "-c", "git init -q -b main && git add . && git -c user.name=A -c user.email=a@example.com commit -qm first")
	git.Dir, git.Env = source, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.Home}
	ocxtest.Must(t, git.Run())

	p.Start("widget")
	if got := p.Output(p.Do("create", "cat a.txt; fossil branch current", "--pattern", "run/shell")); got != "from git\ntrunk\n" {
		t.Errorf("the checkout holds %q", got)
	}
	p.Stops(tool.NotFound, "no run", "status", artifact.Hash(smuggled))
	if filepath.Base(p.Repository) != "widget.fossil" {
		t.Errorf("the project is %s", p.Repository)
	}
	p.Crash()
	p.Stops(tool.Conflict, "--root", "up", ".")
	p.Start(source)
}

func TestUpFromAFossilFile(t *testing.T) {
	t.Parallel()
	p, repo := ocxtest.New(t), fossiltest.New(t)
	p.Node = "node"
	old := ocxtest.Forum(fossiltest.Admin, "", p.RunText(p.Shell("echo from history")))
	page := &artifact.Artifact{Kind: artifact.Wiki, Date: old.Date, User: fossiltest.Admin, Page: "run/shell",
		Text: `{"sandbox":{},"process":{"command":["/bin/echo","theirs"],"keep":{"stdout_when":"always"}}}`}
	ocxtest.Must(t, repo.Push(t.Context(), fossiltest.Admin, [][]byte{old.Encode(), page.Encode()}))
	fossiltest.AddUser(t, repo, "dana", "i")
	forged := ocxtest.Forum(fossiltest.Admin, "", p.RunText(p.Shell("echo forged"))).Encode()
	ocxtest.Must(t, repo.Push(t.Context(), "dana", [][]byte{forged}))

	p.Start(repo.Path)
	p.Stops(tool.Refused, "came from dana", "rerun", artifact.Hash(forged))
	if _, err := repo.SignIn(t.Context(), fossiltest.Admin, fossiltest.Password(fossiltest.Admin)); err != nil || p.Admin == fossiltest.Admin {
		t.Errorf("up took over the login %s: %v", p.Admin, err)
	}
	p.Stops(tool.Refused, "ocx patterns --adopt run/shell", "create", "x", "--pattern", "run/shell")
	p.Do("patterns", "--adopt", "run/shell")
	p.Do("patterns", "--install")
	if got := p.Output(p.Do("create", "x", "--pattern", "run/shell")); got != "theirs\n" {
		t.Errorf("the adopted pattern printed %q", got)
	}
	run := artifact.Hash(old.Encode())
	if len(p.Posts(run)) != 1 {
		t.Error("a run of the repository's history was answered")
	}
	if got := p.Output(p.Do("rerun", run)); got != "from history\n" {
		t.Errorf("its rerun printed %q", got)
	}
}

func TestServerAndDaemonApart(t *testing.T) {
	t.Parallel()
	p := ocxtest.New(t)
	p.Stops(tool.Invalid, "cannot name a project", "project", "../x")
	p.Stops(tool.Invalid, "git repository", "project", "x", "--from", p.Home)
	p.Stops(tool.NotFound, "ocx project", "serve")
	p.Do("project", "widget")
	p.Stops(tool.Conflict, "exists", "project", "widget")
	p.Serve(p.Command("--json", "serve", "--listen", "127.0.0.1:0"), p)
	p.Repo = fossiltest.Open(t, p.Repository)

	// With no node up, and from another process on the file itself.
	stopped, waiting := p.Send(p.Shell("true")), p.Send(p.Shell("echo later"), "-R", p.Repository)
	p.Do("stop", stopped)
	if ends := p.Reports(stopped, protocol.KindEnded); len(ends) != 1 || ends[0].Sender != p.Node {
		t.Errorf("a stop with no node up gave %+v", ends)
	}
	p.Serve(p.Command("--json", "daemon"), nil)
	if got := p.Output(waiting); got != "later\n" || len(p.Reports(stopped, protocol.KindStarted)) > 0 {
		t.Errorf("the waiting run printed %q", got)
	}
	if out, status := p.Text("health"); status != 0 {
		t.Errorf("health: %s", out)
	}
}
