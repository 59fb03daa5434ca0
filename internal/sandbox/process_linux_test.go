package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// eachKind runs a test on a confined box and on an unconfined one.
func eachKind(t *testing.T, test func(*testing.T, Spec)) {
	t.Run("confined", func(t *testing.T) { test(t, testSpec()) })
	t.Run("unconfined", func(t *testing.T) { test(t, Spec{Unconfined: true}) })
}

func TestStatusTellsExitFromSignal(t *testing.T) {
	eachKind(t, func(t *testing.T, spec Spec) {
		box := open(t, spec)
		for script, want := range map[string]Status{
			"true":          {},
			"exit 143":      {Exit: 143},
			"kill -TERM $$": {Exit: -1, Signal: "SIGTERM"},
			"kill -40 $$":   {Exit: -1, Signal: "SIG40"},
		} {
			if _, got := run(t, box, shell(script)); got != want {
				t.Errorf("%s: got %+v, want %+v", script, got, want)
			}
		}
	})
}

func TestFailureToStartIsAnError(t *testing.T) {
	dir := workspace(t)
	write(dir+"/crlf", "#!/bin/sh\r\ntrue\r\n", 0o755)
	write(dir+"/bare", "true\n", 0o755)
	box := open(t, testSpec(Bind{Source: dir, Target: "/w"}))
	for want, c := range map[string]Command{
		"not found on the sandbox's PATH": {Args: []string{"sh"}, Env: []string{"PATH=/w"}},
		`"/w/absent": no such file`:       {Args: []string{"/w/absent"}},
		"CRLF":                            {Args: []string{"./crlf"}, Dir: "/w"},
		"needs a #! line":                 {Args: []string{"/w/bare"}},
		`in the folder "/absent"`:         {Args: []string{"true"}, Dir: "/absent"},
		"argument list too long":          {Args: []string{"true", strings.Repeat("x", 8<<20)}},
		"NUL":                             {Args: []string{"true"}, Env: []string{"A=\x00"}},
		"empty":                           {},
	} {
		for _, c.Limits = range []Limits{{}, {CPU: 10}} {
			_, err := box.Start(c)
			wantError(t, err, want)
		}
	}
	wantOutput(t, box, shell("echo still open"), "still open")
}

func TestProgramGetsExactlyWhatItWasGiven(t *testing.T) {
	inherited := must(unix.FcntlInt(2, unix.F_DUPFD, 100))
	defer unix.Close(inherited)
	box := open(t, testSpec())
	large := shell(`echo $# ${#9}`)
	for range 11 {
		large.Args = append(large.Args, strings.Repeat("x", 100_000))
	}
	for _, limits := range []Limits{{}, {CPU: 10}} {
		for want, c := range map[string]Command{
			"10 100000":   large,
			"":            {Args: []string{"env"}},
			"B=\xff\nA=2": {Args: []string{"env"}, Env: []string{"A=1", "B=\xff", "A=2"}},
			"/usr":        {Args: []string{"pwd"}, Dir: "/usr"},
			"0\n1\n2":     shell("ls /proc/$$/fd; true"),
			"reopened":    shell("echo reopened >/dev/stderr"),
		} {
			c.Limits = limits
			wantOutput(t, box, c, want)
		}
	}
}

func TestLimits(t *testing.T) {
	box := open(t, testSpec())
	limited := func(limits Limits, script string) (string, Status) {
		c := shell("ulimit -c 0; " + script)
		c.Limits = limits
		return run(t, box, c)
	}
	if _, got := limited(Limits{FileSize: 1000}, "exec head -c 2000 /dev/zero >/tmp/f"); got.Signal != "SIGXFSZ" {
		t.Errorf("past the file size: got %+v", got)
	}
	wantOutput(t, box, shell("wc -c </tmp/f"), "1000")
	if _, got := limited(Limits{CPU: 1}, "while :; do :; done"); got.Signal != "SIGXCPU" {
		t.Errorf("past the CPU time: got %+v", got)
	}
	if used := must(box.Usage()).CPU; used < 500*time.Millisecond {
		t.Errorf("Usage counts %v after a program used up its second", used)
	}
	out, _ := limited(Limits{Processes: 5}, "exec 2>&-; for n in $(seq 2 30); do sleep 1000 >&- & echo $n; done")
	if most, _ := strconv.Atoi(out[strings.LastIndex(out, "\n")+1:]); most < 4 || most > 5+spareThreads {
		t.Errorf("a limit of 5 let %d processes run", most)
	}
}

func TestUsageSumsMemory(t *testing.T) {
	eachKind(t, func(t *testing.T, spec Spec) {
		box := open(t, spec)
		for range 2 {
			// dd holds its full buffer while it waits to write the rest.
			_, out := start(t, box, shell("dd if=/dev/zero bs=20M count=1 & wait"))
			must(out.Read(make([]byte, 1)))
		}
		if got := must(box.Usage()).Memory >> 20; got < 38 || got > 60 {
			t.Errorf("two buffers of 20 MiB count as %d MiB", got)
		}
	})
}

func TestTerminal(t *testing.T) {
	eachKind(t, func(t *testing.T, spec Spec) {
		c := shell(`stty size </dev/tty; read line; echo "$line $(stty size)"; read line`)
		c.Terminal, c.Limits = &Size{Rows: 24, Cols: 80}, Limits{CPU: 10}
		p := must(open(t, spec).Start(c))
		terminal := p.Terminal()
		defer terminal.Close()
		check(terminal.SetDeadline(time.Now().Add(patience)))
		awaitLine(t, terminal, "24 80")
		must(fmt.Fprintln(terminal, "typed"))
		awaitLine(t, terminal, "typed 24 80")

		check(terminal.SetReadDeadline(time.Now().Add(time.Millisecond)))
		if _, err := io.ReadAll(terminal); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("reading a quiet terminal: %v", err)
		}
		must(terminal.WriteString("\x03"))
		if got := must(p.Wait()); got.Signal != "SIGINT" {
			t.Errorf("after Ctrl-C: got %+v", got)
		}
	})
}
