//go:build packages

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"ocx/internal/ocxtest"
)

// distFile returns the one file of `make dist` that matches a pattern.
func distFile(t *testing.T, pattern string) string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(os.Getenv("OCX_TEST_DIST"), pattern))
	if len(files) != 1 {
		t.Fatalf("want one %s in OCX_TEST_DIST, got %q; run scripts/test-all from_packages", pattern, files)
	}
	return files[0]
}

// An installation is a machine on which a user installs OCX.
type installation struct {
	*ocxtest.Project
	t *testing.T
}

func newInstallation(t *testing.T) installation { return installation{ocxtest.New(t), t} }

// sh runs a script that must succeed, in the user's folder, with the test's own environment.
func (m installation) sh(script string, args ...string) string {
	m.t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = m.Home
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// untar unpacks a platform's tarball as the manual says, and returns the prefix.
func (m installation) untar(platform string) string {
	m.t.Helper()
	m.sh(`mkdir "$2"; tar -xzf "$1" -C "$2" --strip-components=1 --no-overwrite-dir`, distFile(m.t, "ocx-*-"+platform+".tar.gz"), platform)
	return filepath.Join(m.Home, platform)
}

// atUsrLocal unpacks this machine's tarball. It returns a function that runs a command, which must succeed,
// in a mount namespace where that is /usr/local.
func (m installation) atUsrLocal() func(command ...string) string {
	prefix := m.untar("linux-" + runtime.GOARCH)
	return func(command ...string) string {
		m.t.Helper()
		return m.sh(`prefix=$1; shift; exec bwrap --dev-bind / / --ro-bind "$prefix" /usr/local \
			env -i HOME="$PWD" XDG_RUNTIME_DIR="$PWD" LANG=C.UTF-8 PATH=/usr/local/bin:/usr/bin:/bin "$@"`, append([]string{prefix}, command...)...)
	}
}

// works checks that a program names its commit, serves a project, and sees a run through that calls
// the same program.
func (m installation) works(program, commit string) {
	m.t.Helper()
	version := m.sh(`"$1" --version`, program)
	if strings.TrimSuffix(version, "-dirty") != "ocx "+commit[:12] {
		m.t.Errorf("it calls itself %q, and was built from %s", version, commit)
	}
	command := func(args ...string) *exec.Cmd {
		cmd := m.Command(args...)
		cmd.Path, cmd.Args[0] = program, program
		return cmd
	}
	m.Serve(command("--json", "up", "--listen", "127.0.0.1:0"), new(any))
	out, err := command("create", `echo "$(id -u) has $(ocx --version)"`, "--pattern", "run/shell", "--wait").CombinedOutput()
	if ocxtest.Contains(m.t, string(out), "1000 has "+version); err != nil {
		m.t.Error(err)
	}
}

// sources returns the top of the git clone under test, and its commit.
func sources(t *testing.T) (top, commit string) {
	out, err := exec.Command("git", "rev-parse", "--show-toplevel", "HEAD").Output()
	ocxtest.Must(t, err)
	top, commit, _ = strings.Cut(strings.TrimSpace(string(out)), "\n")
	return top, commit
}
