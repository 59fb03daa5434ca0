package e2e

import (
	"net/http"
	"net/http/cgi" //nolint:gosec // The flaw of that name was mended in Go 1.6.3.
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
)

// A gitUser works with git in a project's Home, where the repository "widget" is.
type gitUser struct {
	*ocxtest.Project
	t *testing.T
}

func newGitUser(t *testing.T, p *ocxtest.Project) gitUser {
	g := gitUser{p, t}
	p.Write("widget/a", "a\n")
	g.sh(`git init -qb main; c a`)
	return g
}

// try runs a script in widget. In it, "c NAME" commits a file of that name.
func (g gitUser) try(script string) (string, error) {
	cmd := exec.CommandContext(g.t.Context(), "sh", "-ec", `c() { echo "$1" >"$1"; git add .; git commit -qm "$1"; }; `+script)
	cmd.Dir = filepath.Join(g.Home, "widget")
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + g.Home, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=Ann", "GIT_AUTHOR_EMAIL=ann@example.org", "GIT_COMMITTER_NAME=Ann", "GIT_COMMITTER_EMAIL=ann@example.org",
	}
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (g gitUser) sh(script string) string {
	g.t.Helper()
	out, err := g.try(script)
	if err != nil {
		g.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (g gitUser) fails(script, part string) {
	g.t.Helper()
	if out, err := g.try(script); err == nil || !strings.Contains(out, part) {
		g.t.Errorf("%s: want a failure with %q, got %v: %s", script, part, err, out)
	}
}

// commit has a run commit a file to its own branch, and returns the run.
func (g gitUser) commit(name string) string {
	run := g.Do("create", "echo "+name+" >"+name+" && fossil add "+name+" && fossil commit -m "+name+` --branch "$USER"`, "--pattern", "run/shell")
	g.Output(run)
	return run
}

// waitForTrunk waits until the project's trunk has a file.
func (g gitUser) waitForTrunk(name string) {
	g.t.Helper()
	ocxtest.WaitFor(g.t, name+" on trunk", func() bool {
		_, _, branch := g.Checkin(name)
		return branch == "trunk"
	})
}

func signedIn(url, login string) string {
	return strings.Replace(url, "://", "://"+login+":"+fossiltest.Password(login)+"@", 1)
}

// forge serves the bare repositories in Home to those who give the token, and calls seen on each request.
func (g gitUser) forge(token string, seen func()) string {
	git, err := exec.LookPath("git")
	ocxtest.Must(g.t, err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + g.Home, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ann"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen()
		if _, given, _ := r.BasicAuth(); given != token {
			w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
			http.Error(w, "no such token: "+given, http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	g.t.Cleanup(server.Close)
	return server.URL
}
