package terminal

import (
	"bufio"
	"context"
	"errors"
	"strings"
	"testing"
)

func paste(line string) string { return "\x1b[200~Header\n" + line + "\n\x1b[201~\r" }

func (r *rig) types(line string) {
	r.t.Helper()
	must(r.t, r.Type(r.t.Context(), "Header", line))
}

func TestLongLinesInCanonicalMode(t *testing.T) {
	r := newRig(t, Config{})
	read := make(chan string, 1)
	go func() {
		for in := bufio.NewReader(r.slave); ; {
			line, err := in.ReadString('\n')
			if read <- line; err != nil {
				return
			}
		}
	}()
	for _, size := range []int{1, canonicalPiece - 1, canonicalPiece, 4096, 2 * canonicalPiece, 100_000} {
		line := strings.Repeat("x", size)
		r.types("\x04\x1b" + line + "\x7f\r\u009b")
		if got := <-read; got != line+"\n" {
			t.Fatalf("of %d bytes, the program read %d: %.20q", size, len(got), got)
		}
	}
}

func TestLinesWaitForTheirTurn(t *testing.T) {
	r := newRig(t, Config{AwaitIdle: true}).listen()
	r.print(pasteOn + "starting")
	r.shows("starting")
	r.refuses("before the first idle")
	r.print(saysIdle + setsTitle)
	r.types("!one\x1b[201~\r")
	r.reads(paste("!one[201~"))

	r.print(saysIdle + "pasted")
	r.shows("pasted")
	r.refuses("before the last one's turn began")
	r.print(saysWorking + "busy")
	r.shows("busy")
	r.refuses("during a turn")
	r.print(saysBlocked)
	r.awaitStatus(Status{State: Blocked})
	r.refuses("at a question")
	r.print(saysDone)
	r.types("two")
	r.reads(paste("!one[201~") + paste("two"))
}

func TestTheFirstIdleIsHeldUntilTheTitle(t *testing.T) {
	r := newRig(t, Config{AwaitIdle: true})
	r.change(func() {
		r.screen.write([]byte(setsTitle + saysIdle))
		if r.program.hold == nil || !r.program.starting {
			t.Error("a line could be typed right after the first idle")
		}
		if r.screen.write([]byte(setsTitle)); r.program.starting {
			t.Error("the title did not cut the wait short")
		}
	})
}

func TestAProgramThatNeverReportsGetsEveryPaste(t *testing.T) {
	r := newRig(t, Config{}).listen()
	r.print(pasteOn + "ready")
	r.shows("ready")
	r.types("one")
	r.types("two")
	r.reads(paste("one") + paste("two"))
}

func TestAnUnreadLineIsNotTyped(t *testing.T) {
	r := newRig(t, Config{})
	typed := make(chan error)
	go func() { typed <- r.Type(t.Context(), "", "unread") }()
	r.shows("unread") // by the kernel's echo
	close(r.exited)
	if err := <-typed; !errors.Is(err, ErrEnded) {
		t.Errorf("typing to a program that ended unread gave %v", err)
	}
	if err := r.Type(t.Context(), "", "later"); !errors.Is(err, ErrEnded) || strings.Contains(r.end(), "later") {
		t.Errorf("typing to a dead program gave %v", err)
	}
}

func TestTypingEndsWithItsContext(t *testing.T) {
	r := newRig(t, Config{})
	ctx, cancel := context.WithCancel(t.Context())
	typed := make(chan error)
	go func() { typed <- r.Type(ctx, "", strings.Repeat("x", 1<<20)) }()
	r.shows("xxx")
	cancel()
	if err := <-typed; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDrafts(t *testing.T) {
	r := newRig(t, Config{})
	for _, c := range []struct {
		output string
		keys   []string
		open   bool
	}{
		{pasteOn + saysIdle, []string{"a"}, true},
		{"", []string{"aé", "\x7f", "\x7f"}, false},
		{"", []string{"a\r"}, false},
		{"", []string{"a\rb"}, true},
		{"", []string{"a", "\x03"}, false},
		{"", []string{"\x1b[A"}, true},
		{"", []string{"\x1b[A", "\x15"}, false},
		{"", []string{"a\\", "\r"}, true},
		{"", []string{"\x1b[200~a", "\r", "\x1b[201~"}, true},
		{"", []string{"\x1b[200~a\x1b[201~", "\r"}, false},
		{"", []string{"\x1b"}, false},
		{saysWorking, []string{"\x1b"}, true},
		{saysBlocked, []string{"y"}, false},
	} {
		r.change(func() {
			r.draft = draft{}
			r.screen.write([]byte(c.output))
			for _, keys := range c.keys {
				r.follow(keys)
			}
			if open := r.draft.length > 0; open != c.open {
				t.Errorf("after %q, half-written is %v", c.keys, open)
			}
		})
	}
}

func TestStuckScreens(t *testing.T) {
	r := newRig(t, Config{})
	r.print(saysBlocked + "Allow?")
	r.awaitStatus(Status{State: Blocked, Stuck: true, Screen: "Allow?"})
	r.print("\rReally?")
	r.awaitStatus(Status{State: Blocked, Stuck: true, Screen: "Really?"})
	r.print(saysWorking)
	r.awaitStatus(Status{State: Working})
}
