// Package ocxtest drives the real ocx program from outside, for tests.
//
// A [Project] is `ocx up` in a folder of its own. Tests call it through the command line, and read
// and write its repository as any other Fossil client would, so they do not take OCX's word for what
// is on the record. A helper that fails ends the test.
package ocxtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Binary is the ocx under test, once [Main] has run.
var Binary string

// Main builds ocx, unless OCX_TEST_BINARY names one, and runs the tests. Call it from TestMain.
func Main(m *testing.M) int {
	if Binary = os.Getenv("OCX_TEST_BINARY"); Binary != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "ocx-build-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	Binary = filepath.Join(dir, "ocx")
	build := exec.Command("go", "build", "-o", Binary, "ocx/cmd/ocx")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "building ocx:", err)
		return 1
	}
	return m.Run()
}

// patience is far beyond what any condition takes, also on a machine that is busy with other tests.
const patience = 90 * time.Second

// WaitFor waits until a condition holds.
func WaitFor(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline, pause := time.Now().Add(patience), 2*time.Millisecond; !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("after %v, still waiting for %s", patience, what)
		}
		time.Sleep(pause)
	}
}

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Contains fails the test unless text holds each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.4000s", part, text)
		}
	}
}

// Address returns an address of loopback on which nothing listens. Until the test ends, a server that names
// it can have it, but one that asks for any free port is given another.
func Address(t testing.TB) string {
	t.Helper()
	// A child that another test forked meanwhile would keep the listener open.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer l.Close()
	// The connection outlives the listener, and keeps the port in use.
	caller, err := net.Dial("tcp", l.Addr().String())
	Must(t, err)
	answerer, err := l.Accept()
	Must(t, err)
	t.Cleanup(func() { _, _ = caller.Close(), answerer.Close() })
	return l.Addr().String()
}

// AvoidMidnight is for a test that counts by the day. In the last minute of one, it waits for the next.
func AvoidMidnight() {
	const day = 24 * time.Hour
	if left := time.Until(time.Now().Truncate(day).Add(day)); left < time.Minute {
		time.Sleep(left)
	}
}

// Processes returns the processes whose command line holds marker. Its arguments are joined by spaces.
func Processes(marker string) (pids []int) {
	entries, _ := os.ReadDir("/proc") // Processes come and go; one that cannot be read has gone.
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		if line, _ := os.ReadFile("/proc/" + e.Name() + "/cmdline"); strings.Contains(strings.ReplaceAll(string(line), "\x00", " "), marker) {
			pids = append(pids, pid)
		}
	}
	return pids
}
