//go:build long

package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"ocx/internal/client"
	"ocx/internal/fossil"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

func TestPlainFossilRuns(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	s.AddUser(s.Node, "goC4wN")
	s.setUp()
	s.machine("one")

	run := s.Send(s.Checkout(`set -e
		head -c 300000 /dev/urandom > big; fossil add big; fossil commit -m "from a run" --branch "$USER-work" --no-warnings >&2
		ocx post "$OCX_RUN" "said with a token" >&2
		cp big ~/out
		fossil update trunk >&2; echo x > x; fossil add x; fossil commit -m "not allowed" 2>&1 || true`,
		`process.branches=["$$process_user$$*"]`, `process.unversioned_files=[{"at":"$$workspace$$/out","as":"out.bin"}]`))
	ocxtest.Contains(t, s.Output(run), "OCX", "trunk")
	user := s.Started(run).Values.ProcessUser
	if _, sender, branch := s.Checkin("from a run"); sender != user || branch != user+"-work" {
		t.Errorf("the check-in is from %q on %q, want %q on its branch", sender, branch, user)
	}
	if hash, _, _ := s.Checkin("not allowed"); hash != "" {
		t.Error("a check-in off the run's branches got through")
	}
	if post := s.Said(run, "said with a token"); post.Sender != user {
		t.Errorf("the post is from %q, want %q", post.Sender, user)
	}
	if sizes := s.Query(`SELECT sz FROM unversioned WHERE name = 'out.bin'`); len(sizes) != 1 || sizes[0] != "300000" {
		t.Errorf("the shared file has the sizes %v", sizes)
	}
}

// No process of OCX takes part in these pushes, so only those that wait in a long poll can notice them.
func TestPlainFossilNoticesSync(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	s.AddUser(s.Node, "goC4wN")
	s.AddUser("stranger", "goi")
	s.setUp()
	told := make(chan string, 8)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		told <- string(body)
	}))
	defer hook.Close()
	if a := s.TryWith(hook.URL, "webhook", s.Admin); !a.OK {
		t.Fatal(a.Stopped)
	}
	n, _ := s.machine("one")

	session := s.Push(s.Admin, ocxtest.Forum(s.Admin, "", s.RunText(s.SignedIn(`echo "heard $(cat)"`,
		"process.session=true", "process.deliveries=start", "process.reply=stdout"))))
	s.Said(session, "heard")
	post := s.Push(s.Admin, ocxtest.Forum(s.Admin, session, "a word"))
	s.Said(session, post)
	s.Push("stranger", ocxtest.Forum("stranger", session, "me too"))
	s.Said(session, "Not given to run")
	s.Push(s.Admin, ocxtest.Forum(s.Admin, session, protocol.Message{Re: session, Stop: &protocol.Stop{}}.Text("Stop.")))
	n.ends(session, 1, "stopped")

	s.Push(s.Admin, ocxtest.Forum(s.Admin, "", s.RunText(s.Shell("exit 3"))))
	ocxtest.WaitFor(t, "word of the run that failed", func() bool {
		for len(told) > 0 {
			if strings.Contains(<-told, "exit") {
				return true
			}
		}
		return false
	})
}

func TestPlainFossilStopsAndRaces(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	s.AddUser(s.Node, "goC4wN")
	s.setUp()
	byTool, bySync := s.Send(s.Shell("true")), s.Send(s.Shell("true"))
	s.Do("stop", byTool)
	s.ends(byTool, 1, "stopped")
	s.Push(s.Admin, ocxtest.Forum(s.Admin, bySync, protocol.Message{Re: bySync, Stop: &protocol.Stop{}}.Text("Stop.")))
	if standing, _ := s.standing(bySync); standing != "over" {
		t.Errorf("a run that was stopped by sync, with no node up, is %s", standing)
	}

	// Claims that meet, each in a process of its own.
	credentials, err := client.ReadCredentials(filepath.Join(s.Home, s.Node+".json"))
	ocxtest.Must(t, err)
	server, err := client.New(credentials)
	ocxtest.Must(t, err)
	contested, outcomes := s.Send(s.Shell("true")), make(chan tool.Kind)
	for _, clone := range strings.Fields("a b c d") {
		go func() {
			_, err := server.Claim(t.Context(), protocol.Claim{Attempt: protocol.Attempt{Run: contested, Clone: clone}, ID: clone})
			outcomes <- tool.KindOf(err)
		}()
	}
	kinds := map[tool.Kind]int{}
	for range 4 {
		kinds[<-outcomes]++
	}
	if kinds[""] != 1 || kinds[tool.Conflict] != 3 {
		t.Errorf("four claims gave %v, want one grant and three conflicts", kinds)
	}
	s.counts(contested, 1, 0)

	runs := []string{s.Send(s.Shell("true")), s.Send(s.Shell("true")), s.Send(s.Shell("true"))}
	s.machine("one")
	s.machine("two")
	for _, run := range runs {
		s.Output(run)
		s.counts(run, 1, 1)
	}
	s.counts(byTool, 0, 1)
	s.counts(bySync, 0, 1)
}

func TestPlainFossilFirstCallsMayMeet(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	s.setUp()
	for range 6 {
		server, err := client.New(client.Credentials{Server: s.fossilServer(s.Repository, "--extroot", s.ext, "--nojail")})
		ocxtest.Must(t, err)
		var calls sync.WaitGroup
		for range 4 {
			calls.Go(func() {
				if err := server.Call(t.Context(), "echo", map[string]string{"word": "first"}, nil); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
	}
}

func TestPlainFossilSetUpWrong(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	at := func(server, password string) string {
		file := filepath.Join(s.Home, "try.json")
		ocxtest.Must(t, client.Credentials{Server: server, Login: s.Admin, Password: password}.Save(file))
		return "--credentials=" + file
	}
	password, link := fossiltest.Password(s.Admin), filepath.Join(s.ext, "ocx2-cgi")
	s.Stops(tool.Setup, "ocx adopt REPOSITORY --ext", "status")
	s.Stops(tool.NotFound, "mkdir", "adopt", s.Repository, "--ext", "missing")
	s.Stops(tool.NotFound, "cannot find the repository", "adopt", "missing.fossil")
	s.Stops(tool.Invalid, "notes.txt", "adopt", s.Write("notes.txt", "no repository"))

	ocxtest.Must(t, os.Symlink("/bin/false", link))
	s.Stops(tool.Unavailable, "its CGI dies", "status")
	s.setUp()
	if kept, _ := os.Readlink(filepath.Join(s.ext, ".ocx2-cgi.before")); kept != "/bin/false" {
		t.Errorf("the CGI that was there was kept as %q", kept)
	}
	if got := ocxtest.Call[struct{ Login, URL string }](s.Project, "status"); got.Login != s.Admin || got.URL != s.URL {
		t.Errorf("status is for %+v, want %s at %s", got, s.Admin, s.URL)
	}
	s.Do("status", at(s.fossilServer(s.Repository, "--extroot", s.ext, "--nojail"), password))
	s.Stops(tool.Unauthenticated, "with that password", "status", at(s.URL, "wrong"))
	s.Stops(tool.Setup, "ends in its name", "status", at(strings.TrimSuffix(s.URL, "/old"), password))
	s.Stops(tool.Setup, "absolute path", "status", at(s.fossilServer(s.Repository, "--extroot", "ext", "--nojail"), password))

	ocxtest.Must(t, s.Repo.SetConfig(t.Context(), map[string]string{"http_authentication_ok": "0"}))
	s.Stops(tool.Setup, "http_authentication_ok", "status")
	// The body is more than a pipe holds, and the answer comes without its being read.
	if a := s.TryWith(strings.Repeat("x", 1<<20), "post", "abcd", "-"); !strings.Contains(a.Stopped, "http_authentication_ok") {
		t.Errorf("a long call stopped with: %s", a.Stopped)
	}
	ocxtest.Must(t, s.Repo.SetConfig(t.Context(), map[string]string{"http_authentication_ok": "1", "localauth": "1"}))
	s.Stops(tool.Setup, "localauth off", "status")
}

func TestPlainFossilOfAnotherUser(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can give a repository to another user")
	}
	const owner = 61235
	s := newPlainSite(t)
	repository, installed := filepath.Join(s.Home, "theirs", "site.fossil"), filepath.Join(s.Home, "ocx")
	ocxtest.Must(t, os.Mkdir(filepath.Dir(repository), 0o755))
	ocxtest.Must(t, fossil.Init(t.Context(), repository, s.Admin))
	fossiltest.NewDir(t).Run("user", "password", s.Admin, "theirs", "-R", repository)
	fossiltest.NewDir(t).Run("settings", "backoffice-disable", "1", "-R", repository)
	ocxtest.Must(t, os.Chown(repository, owner, owner))
	ocxtest.Must(t, exec.Command("install", "-m", "755", ocxtest.Binary, installed).Run())
	adopt := func() string {
		out, _ := exec.Command(installed, "adopt", repository, "--ext", s.ext, "--root", s.Root).CombinedOutput()
		return string(out)
	}
	ocxtest.Contains(t, adopt(), "cannot run "+installed)
	ocxtest.Must(t, os.Chmod(s.Home, 0o755))
	ocxtest.Contains(t, adopt(), "to write in "+filepath.Dir(repository))
	ocxtest.Must(t, os.Chown(filepath.Dir(repository), owner, owner))
	ocxtest.Contains(t, adopt(), "fossil server")
	var vault syscall.Stat_t
	if err := syscall.Stat(repository+".ocx/vault.db", &vault); err != nil || vault.Uid != owner {
		t.Errorf("the vault belongs to %d (%v), want %d", vault.Uid, err, owner)
	}

	file := filepath.Join(s.Home, "theirs.json")
	ocxtest.Must(t, client.Credentials{Server: s.fossilServer(repository, "--extroot", s.ext), Login: s.Admin, Password: "theirs"}.Save(file))
	s.Stops(tool.Setup, "--nojail", "status", "--credentials", file)
	ocxtest.Must(t, client.Credentials{Server: s.fossilServer(repository, "--extroot", s.ext, "--nojail"), Login: s.Admin, Password: "theirs"}.Save(file))
	s.Do("ticket", "written by the owner's CGI", "It works.", "--credentials", file)
}
