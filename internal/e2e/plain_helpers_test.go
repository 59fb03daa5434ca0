package e2e

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"ocx/internal/client"
	"ocx/internal/fossil"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/root"
)

// A plainSite is a repository that only `fossil server` serves.
type plainSite struct {
	node
	ext string
}

// newPlainSite returns a site that OCX has never touched, in a list of repositories. Commands are its admin's.
func newPlainSite(t *testing.T) plainSite {
	t.Helper()
	p := ocxtest.New(t)
	s := plainSite{node{p, t, p.Root}, filepath.Join(p.Home, "ext")}
	p.Repository, p.Admin, p.Node = filepath.Join(p.Home, "sites", "old.fossil"), fossiltest.Admin, "builder"
	for _, dir := range []string{s.ext, filepath.Dir(p.Repository)} {
		ocxtest.Must(t, os.Mkdir(dir, 0o755))
	}
	ocxtest.Must(t, fossil.Init(t.Context(), p.Repository, p.Admin))
	p.Repo = fossiltest.Open(t, p.Repository)
	ocxtest.Must(t, p.Repo.SetConfig(t.Context(), map[string]string{"backoffice-disable": "1"}))
	ocxtest.Must(t, p.Repo.SetPassword(t.Context(), p.Admin, fossiltest.Password(p.Admin)))
	p.URL = s.fossilServer(filepath.Dir(p.Repository), "--repolist", "--extroot", s.ext, "--nojail") + "/old"
	ocxtest.Must(t, root.Dir(p.Root).Make())
	ocxtest.Must(t, client.Credentials{Server: p.URL, Login: p.Admin, Password: fossiltest.Password(p.Admin)}.Save(root.Dir(p.Root).Login()))
	return s
}

// fossilServer starts one on loopback, and returns its address.
func (s plainSite) fossilServer(args ...string) string {
	s.t.Helper()
	port := sparePort(s.t)
	cmd := exec.Command("fossil", append([]string{"server", "--localhost", "--port", port}, args...)...)
	cmd.Dir, cmd.Env = s.Home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Home}
	ocxtest.Must(s.t, cmd.Start())
	s.t.Cleanup(func() { ocxtest.Kill(cmd) })
	ocxtest.WaitFor(s.t, "Fossil to listen", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return "http://127.0.0.1:" + port
}

// setUp makes OCX the site's CGI.
func (s plainSite) setUp() { s.Do("adopt", s.Repository, "--ext", s.ext) }

// machine starts a daemon of the site's node in a root of its own.
func (s plainSite) machine(name string) (n node, daemon *exec.Cmd) {
	s.t.Helper()
	n = node{s.Project, s.t, filepath.Join(s.Home, name)}
	daemon = s.Command("--json", "daemon", "--credentials", filepath.Join(s.Home, s.Node+".json"), "--root", n.root)
	s.Serve(daemon, new(any))
	return n, daemon
}
