// Package fossiltest gives tests real repositories, servers and checkouts. All of it lies in the
// test's temporary folders and ends with the test. A helper that fails ends the test.
package fossiltest

import (
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/fossil"
)

// Admin is the setup user of a repository that [New] makes.
const Admin = "admin"

// Password returns the password that this package gives to a login.
func Password(login string) string { return login + "-password" }

// New returns a new, tuned repository with Fossil's default letters for visitors.
func New(t testing.TB) *fossil.Repo {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.fossil")
	check(t, fossil.Init(t.Context(), path, Admin))
	repo := Open(t, path)
	// Fossil's background work could outlive the test, and write to a folder that is being removed.
	check(t, repo.SetConfig(t.Context(), map[string]string{"backoffice-disable": "1"}))
	check(t, repo.SetPassword(t.Context(), Admin, Password(Admin)))
	check(t, repo.Tune(t.Context()))
	return repo
}

// Open opens a repository until the test ends.
func Open(t testing.TB, path string) *fossil.Repo {
	t.Helper()
	repo, err := fossil.Open(path)
	check(t, err)
	t.Cleanup(func() { check(t, repo.Close()) })
	return repo
}

// AddUser adds a user and returns its [Password].
func AddUser(t testing.TB, repo *fossil.Repo, login, letters string) string {
	t.Helper()
	check(t, repo.AddUser(t.Context(), login, Password(login), letters, ""))
	return Password(login)
}

// Serve serves Fossil's pages and sync on loopback, and returns the URL.
func Serve(t testing.TB, repo *fossil.Repo) string {
	server := httptest.NewServer(repo.Handler(fossil.WebOptions{}))
	t.Cleanup(server.Close)
	return server.URL
}

// A Dir is a folder in which to run the real fossil, with a home of its own.
type Dir struct {
	Path string
	User string // who fossil acts as; Admin at first

	t    testing.TB
	home string
}

// NewDir returns an empty folder.
func NewDir(t testing.TB) *Dir {
	return &Dir{Path: t.TempDir(), User: Admin, t: t, home: t.TempDir()}
}

// Checkout returns a checkout of trunk that commits straight into repo.
func Checkout(t testing.TB, repo *fossil.Repo) *Dir {
	t.Helper()
	d := NewDir(t)
	d.Run("open", repo.Path, "--nosync")
	return d
}

// Clone returns a checkout of a clone of the repository at address. Its commits are pushed there as
// login, with that login's [Password].
func Clone(t testing.TB, address, login string) *Dir {
	t.Helper()
	remote, err := url.Parse(address)
	check(t, err)
	remote.User = url.UserPassword(login, Password(login))
	d := NewDir(t)
	d.User = login
	clone := filepath.Join(d.home, "clone.fossil")
	d.Run("clone", "--save-http-password", "--no-open", "--admin-user", login, remote.String(), clone)
	d.Run("open", clone, "--nosync")
	return d
}

// Try runs fossil and returns all that it printed, without white space at the ends. It repeats a command
// that met another's write, as a person would.
func (d *Dir) Try(args ...string) (out string, err error) {
	err = fossil.Outlast(func() (string, error) {
		out, err = d.once(args)
		return out, err
	})
	return out, err
}

func (d *Dir) once(args []string) (string, error) {
	cmd := exec.CommandContext(d.t.Context(), "fossil", args...)
	cmd.Dir = d.Path
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + d.home, "FOSSIL_HOME=" + d.home, "USER=" + d.User}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("fossil %s: %w\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out)), err
}

// Run is [Dir.Try] for a command that must succeed.
func (d *Dir) Run(args ...string) string {
	d.t.Helper()
	out, err := d.Try(args...)
	check(d.t, err)
	return out
}

// Write writes a file, and makes the folders above it.
func (d *Dir) Write(name, content string) {
	d.t.Helper()
	path := filepath.Join(d.Path, name)
	check(d.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(d.t, os.WriteFile(path, []byte(content), 0o644))
}

// Commit writes files, commits every change in the checkout, and returns the check-in's hash. The
// options are those of "fossil commit".
func (d *Dir) Commit(files map[string]string, options ...string) string {
	d.t.Helper()
	for name, content := range files {
		d.Write(name, content)
	}
	d.Run("addremove", "--dotfiles")
	// Without --hash, Fossil misses a change that keeps the size and comes within a second.
	out := d.Run(append([]string{"commit", "--hash", "-m", "A change.", "--no-warnings", "--no-prompt"}, options...)...)
	_, rest, ok := strings.Cut(out, "New_Version: ")
	if !ok {
		d.t.Fatalf("fossil commit made no check-in:\n%s", out)
	}
	return strings.Fields(rest)[0]
}

// InterruptCommit has another process write to the repository in the midst of the checkout's next commit,
// which fails for it. The function that it returns counts the tries to commit since.
func (d *Dir) InterruptCommit() (tries func() int) {
	d.t.Helper()
	aside := NewDir(d.t)
	aside.Write("hook", `cd "${0%/*}"; test -e tries || fossil sql -R "$1" "INSERT INTO config(name) VALUES ('between')"; printf x >>tries`)
	d.Run("hook", "add", "--type", "before-commit", "--command", "sh "+aside.Path+"/hook %R")
	return func() int {
		marks, _ := os.ReadFile(filepath.Join(aside.Path, "tries")) // There is none before the first try.
		return len(marks)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
