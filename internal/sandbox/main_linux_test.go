package sandbox

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	hostUID = 61235
	// patience bounds a wait that only a fault makes long.
	patience = 30 * time.Second
	// roleVariable makes the test binary play a holder.
	roleVariable = "SANDBOX_TEST_ROLE"
)

func TestMain(m *testing.M) {
	Main()
	if role := os.Getenv(roleVariable); role != "" {
		if err := play(role); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func testSpec(binds ...Bind) Spec {
	return Spec{UID: 1000, GID: 1000, HostUID: hostUID, Binds: append(System(), binds...)}
}

func shell(script string) Command { return Command{Args: []string{"sh", "-c", script}} }

func must[T any](value T, err error) T {
	check(err)
	return value
}

// check is for a test's own setting up, which has no reason to fail.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func open(t *testing.T, spec Spec) *Box {
	t.Helper()
	box, err := Open(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := box.Close(0); err != nil {
			t.Error(err)
		}
	})
	return box
}

// pipe returns a pipe whose reads give up in the end.
func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	check(err)
	check(r.SetReadDeadline(time.Now().Add(patience)))
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

// start returns a running program and its output.
func start(t *testing.T, box *Box, c Command) (*Process, *os.File) {
	t.Helper()
	r, w := pipe(t)
	defer w.Close()
	c.Stdout, c.Stderr = w, w
	p, err := box.Start(c)
	if err != nil {
		t.Fatal(err)
	}
	return p, r
}

func run(t *testing.T, box *Box, c Command) (string, Status) {
	t.Helper()
	p, r := start(t, box, c)
	return strings.TrimSpace(string(must(io.ReadAll(r)))), must(p.Wait())
}

func wantOutput(t *testing.T, box *Box, c Command, want string) {
	t.Helper()
	if got, status := run(t, box, c); got != want {
		t.Errorf("%.200q printed %q (%+v), want %q", c.Args, got, status, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

// awaitLine reads up to a line that ends with want.
func awaitLine(t *testing.T, r io.Reader, want string) {
	t.Helper()
	var seen []string
	for lines := bufio.NewScanner(r); lines.Scan(); {
		if seen = append(seen, lines.Text()); strings.HasSuffix(lines.Text(), want) {
			return
		}
	}
	t.Fatalf("got %q, want a line %q", seen, want)
}

// workspace returns a folder that a box can write, under one that only we can enter.
func workspace(t *testing.T) string {
	private := t.TempDir()
	check(os.Chmod(private, 0o700))
	dir := filepath.Join(private, "workspace")
	check(os.Mkdir(dir, 0o700))
	if os.Geteuid() == 0 {
		check(os.Chown(dir, hostUID, hostUID))
	}
	return dir
}

func write(path, text string, perm os.FileMode) string {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(text), perm))
	return path
}
