package e2e

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/tool"
)

// A front is what `serve` says once it is ready.
type front struct {
	Warning  string
	Projects []struct {
		URL, Repository, Credentials string
		SignIn                       string `json:"sign_in"`
	}
}

func serveProjects(p *ocxtest.Project, args ...string) (f front) {
	p.Serve(p.Command(append([]string{"--json", "serve"}, args...)...), &f)
	return f
}

func TestOneServerServesSeveralRepositories(t *testing.T) {
	t.Parallel()
	p := ocxtest.New(t)
	p.Do("project", "one")
	p.Do("project", "two")
	p.Stops(tool.Conflict, "both be served", "serve", "one", "one")
	f := serveProjects(p, "--listen", "127.0.0.1:0")
	one, two := f.Projects[0], f.Projects[1]
	if !strings.HasSuffix(one.URL, "/one") || !strings.HasSuffix(two.URL, "/two") || f.Warning != "" {
		t.Fatalf("it serves %+v", f)
	}

	repo := fossiltest.Open(t, two.Repository)
	password := fossiltest.AddUser(t, repo, "ann", "ghioj2")
	clone := fossiltest.Clone(t, two.URL, "ann")
	hash := clone.Commit(map[string]string{"a": "a"})
	clone.Run("push")
	ann := newGuest(t, nil)
	if seen := ann.visit(two.URL+"/timeline", nil); !strings.HasPrefix(seen.url, two.URL+"/login") {
		t.Errorf("a visitor is sent to %s", seen.url)
	}
	ann.visit(two.URL+"/login", url.Values{"u": {"ann"}, "p": {password}})
	ocxtest.Contains(t, ann.visit(two.URL+"/timeline", nil).body, "/two/info/"+hash[:10], `href="/two/style.css`)
	ann.is(one.URL, "")
	if seen := ann.visit(one.SignIn, nil); seen.url != one.URL+"/ext/ocx2-cgi/console" || seen.status != http.StatusOK {
		t.Errorf("signing in led to %s: %d", seen.url, seen.status)
	}
	ann.is(one.URL, "admin")
	ann.is(two.URL, "ann")
	if seen := ann.visit(strings.TrimSuffix(one.URL, "one"), nil); seen.status != http.StatusNotFound {
		t.Errorf("the top answers %d: %s", seen.status, seen.body)
	}

	// The root's own nodes reach each project where it now is.
	startDaemon(p)
	p.Stops(tool.Unauthenticated, "password", "status", "--server", one.URL, "--credentials", two.Credentials)
	asked := ocxtest.Call[registration](ocxtest.New(t), "register", two.URL)
	p.Stops(tool.Conflict, "the link is for", "approve", asked.Link)
	for server, want := range map[string]string{one.URL: "no a", two.URL: "has a"} {
		text, _ := p.Text("create", `[ -e a ] && printf 'has %s' a || printf 'no %s' a`, "--pattern", "run/shell", "--wait", "--server", server)
		ocxtest.Contains(t, text, want, server)
	}
}

func TestServeSpeaksTLS(t *testing.T) {
	t.Parallel()
	p, port := ocxtest.New(t), sparePort(t)
	ca, address := newPrivateCA(t, p), "https://localhost:"+port+"/team/code"
	p.Env = []string{"SSL_CERT_FILE=" + ca.file}
	p.Do("project", "one")
	p.Stops(tool.Invalid, "needs --url", "serve", "--cert", "cert.pem")
	p.Stops(tool.Setup, "cannot use the certificate", "serve", "--cert", "ca.pem", "--key", "key.pem", "--url", address)
	p.Stops(tool.Invalid, "--url", "serve", "--url", "https://localhost/{x}")
	p.Stops(tool.Invalid, "--trust-proxy", "serve", "--trust-proxy", "nginx")
	f := serveProjects(p, "--listen", "127.0.0.1:"+port, "--url", address+"/", "--cert", "cert.pem", "--key", "key.pem")

	ocxtest.New(t).Stops(tool.Setup, "SSL_CERT_FILE", "register", address)
	m := ca.machine()
	joined := joinAs(m, p, address)
	startDaemon(m)
	text, _ := p.Text("create", `echo x >x; fossil add x; fossil commit -m far --branch "$USER"`, "--pattern", "run/shell", "--wait", "--node", joined.Login)
	ocxtest.Contains(t, text, "New_Version", address)

	admin := newGuest(t, ca)
	admin.visit(f.Projects[0].SignIn, nil)
	admin.is(address, "admin")
	p.Write("key.pem", "half written")
	if seen := admin.visit(address, nil); seen.cert != "first" {
		t.Errorf("during a renewal the certificate is %q", seen.cert)
	}
	ca.issue("renewed")
	if seen := admin.visit(address, nil); seen.cert != "renewed" || !strings.HasPrefix(seen.url, address+"/") {
		t.Errorf("after a renewal, %s has the certificate %q", seen.url, seen.cert)
	}
}

func TestServeWarnsOfPlainHTTP(t *testing.T) {
	t.Parallel()
	p := ocxtest.New(t)
	p.Do("project", "one")
	ocxtest.Contains(t, serveProjects(p, "--listen", "127.0.0.1:0", "--url", "http://ocx.invalid").Warning, "plain http")
}

type unitFile struct {
	File, Unit string
	Commands   []string
}

func TestServiceWritesAUnit(t *testing.T) {
	t.Parallel()
	p := ocxtest.New(t)
	p.Env = []string{"SSL_CERT_FILE=ca.pem"}
	p.Write("my project.fossil", "")
	unit := ocxtest.Call[unitFile](p, "service", "serve", "my project.fossil", "--scope", "user", "--url", "https://localhost/ocx")
	text, err := os.ReadFile(filepath.Join(p.Home, ".config/systemd/user/ocx-serve.service"))
	ocxtest.Must(t, err)
	ocxtest.Contains(t, string(text), "KillMode=process", `"serve" "--root=`+p.Root+`" "--url=https://localhost/ocx" "`+p.Home+`/my project.fossil"`, p.Home+"/ca.pem")
	ocxtest.Contains(t, strings.Join(unit.Commands, "\n"), "enable-linger", "systemctl --user enable --now ocx-serve.service")

	p.Stops(tool.Invalid, "serves nothing", "service", "daemon", "--listen", ":1", "--into", ".")
	p.Write("ocx-daemon.service", "[Unit]\n")
	p.Stops(tool.Conflict, "did not write it", "service", "daemon", "--into", ".")
}
