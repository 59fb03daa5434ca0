package terminal

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/term"

	"ocx/internal/terminal/ptytest"
)

const (
	saysIdle    = "\x1b]7501;state=idle:app=test\a"
	saysWorking = "\x1b]7501;state=working\x1b\\"
	saysBlocked = "\x1b]7501;state=blocked:kind=permission\a"
	saysDone    = "\x1b]7501;state=done\a"
	setsTitle   = "\x1b]0;✳ title\a"
	pasteOn     = "\x1b[?2004h"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func waitFor(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// A record is a buffer that one goroutine writes while another reads.
type record struct {
	mu   sync.Mutex
	data bytes.Buffer // guarded by mu
}

func (r *record) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.data.Write(p)
}

func (r *record) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.data.String()
}

// A rig is a terminal whose program is the test.
type rig struct {
	*Terminal
	t          *testing.T
	slave      *os.File
	exited     chan struct{}
	transcript record
	got        record // what the program has read, once it listens
}

func newRig(t *testing.T, config Config) *rig {
	t.Parallel()
	master, slave := ptytest.Open(t)
	r := &rig{t: t, slave: slave, exited: make(chan struct{})}
	config.Exited, config.Transcript = r.exited, &r.transcript
	r.Terminal = New(master, config)
	t.Cleanup(func() { r.Close(0) })
	return r
}

// listen has the program read all that it is given, in raw mode.
func (r *rig) listen() *rig {
	_, err := term.MakeRaw(int(r.slave.Fd()))
	must(r.t, err)
	go func() { _, _ = io.Copy(&r.got, r.slave) }() // it ends as the terminal closes
	return r
}

func (r *rig) print(text string) {
	r.t.Helper()
	_, err := r.slave.WriteString(text)
	must(r.t, err)
}

func (r *rig) shows(part string) {
	r.t.Helper()
	waitFor(r.t, part+" on the screen", func() bool { return strings.Contains(r.Text(), part) })
}

func (r *rig) reads(want string) {
	r.t.Helper()
	waitFor(r.t, "input", func() bool { return len(r.got.String()) >= len(want) })
	if got := r.got.String(); got != want {
		r.t.Fatalf("the program read %.300q, want %.300q", got, want)
	}
}

func (r *rig) awaitStatus(want Status) {
	r.t.Helper()
	waitFor(r.t, "the status "+string(want.State), func() bool {
		got, _ := r.Status()
		return got == want
	})
}

// refuses checks that a line would not be typed now.
func (r *rig) refuses(when string) {
	r.t.Helper()
	if changed, _ := r.tryTyping(r.t.Context(), newEntry("", "too soon")); changed == nil {
		r.t.Fatalf("a line was typed %s", when)
	}
}

// end closes the program's side, and returns the whole transcript.
func (r *rig) end() string {
	r.slave.Close()
	r.Close(time.Minute)
	return r.transcript.String()
}
