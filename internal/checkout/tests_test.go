package checkout

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/protocol"
)

func script(text string) Test {
	return Test{Name: "it's", Command: []string{"/bin/sh", "-c", text}, Timeout: defaultTimeout}
}

func TestTestsComeFromTheFileOrElseTheVariable(t *testing.T) {
	c, d := newCheckout(t, map[string]string{"a": "a"})
	check := func(want []Test) {
		t.Helper()
		got, err := c.Tests()
		must(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	check(nil)
	t.Setenv(TestVariable, "make check")
	check([]Test{{"test", []string{"/bin/sh", "-c", "make check"}, defaultTimeout}})
	d.Write(TestsFile, "\uFEFF{\"tests\": [\r\n{\"name\": \"a\", \"command\": [\"x\"], \"timeout\": \"90s\"}]}\r\n")
	check([]Test{{"a", []string{"x"}, protocol.Duration(90 * time.Second)}})
	for text, want := range map[string]string{
		"{\"tests\": [\r\n  {,}]}":                   "line 2, column 4",
		`{"tests": [{"name": "a", "comand": []}]}`:   `did you mean "command"`,
		`{"tests": [{"name": "a", "command": "x"}]}`: "tests[0].command: write a list",
		`{"tests": [{"name": "a"}]}`:                 "needs a name and a command",
		`{}`:                                         `needs the key "tests"`,
		`{"tests": [{"name": "a", "command": ["x"]}, {"name": "a", "command": ["y"]}]}`: "two tests are named",
	} {
		d.Write(TestsFile, text)
		if _, err := c.Tests(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q", text, err, want)
		}
	}
}

func TestAPassHoldsForTheSameFilesOnly(t *testing.T) {
	c, d := newCheckout(t, map[string]string{"a": "one", ".gitignore": "build/"})
	c.Yield()
	test := script("mkdir -p build; echo $$ > build/out; seq 500; test ! -e build/fail")
	run := func() Outcome {
		t.Helper()
		files, err := c.Snapshot(t.Context())
		must(t, err)
		outcome, err := c.Run(t.Context(), test, files)
		must(t, err)
		return outcome
	}
	check := func(when string, test Test, want bool) {
		t.Helper()
		again, err := Open(t.Context(), d.Path)
		must(t, err)
		defer again.Close()
		files, err := again.Snapshot(t.Context())
		must(t, err)
		if again.Passed(test, files) != want {
			t.Errorf("%s, passed is not %v", when, want)
		}
	}
	check("before it ran", test, false)
	if o := run(); !o.Passed || !strings.HasPrefix(o.Output, "401\n") {
		t.Errorf("%+v", o)
	}
	check("after it wrote ignored output", test, true)
	check("with another command", script("true"), false)
	d.Write("a", "two")
	check("after an edit", test, false)
	d.Write("a", "one")
	check("with the edit undone", test, true)
	d.Write("build/fail", "")
	if o := run(); o.Passed || o.Why != "exit status 1" {
		t.Errorf("%+v", o)
	}
	check("after it failed on the same files", test, false)
}

func TestNothingOutlivesATest(t *testing.T) {
	c, _ := newCheckout(t, map[string]string{"a": "a"})
	hung, leaves := script("exec 3>$PIPE; sleep 600 & wait"), script("exec 3>$PIPE; sleep 600 >/dev/null 2>&1 &")
	hung.Timeout = protocol.Duration(300 * time.Millisecond)
	for why, test := range map[string]Test{"it was ended at its timeout of " + hung.Timeout.String(): hung, "": leaves} {
		// A pipe ends when the last process that holds it does.
		name := filepath.Join(t.TempDir(), "pipe")
		t.Setenv("PIPE", name)
		must(t, syscall.Mkfifo(name, 0o600))
		pipe, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		must(t, err)
		if o, err := c.Run(t.Context(), test, nil); err != nil || o.Why != why {
			t.Errorf("%+v, %v; want %q", o, err, why)
		}
		must(t, pipe.SetReadDeadline(time.Now().Add(time.Minute)))
		if _, err := io.ReadAll(pipe); err != nil {
			t.Errorf("a child of %q lives on: %v", test.Command, err)
		}
		pipe.Close()
	}
}

func TestATestIsToldThatNobodyWatches(t *testing.T) {
	c, _ := newCheckout(t, map[string]string{"a": "a"})
	check := func(want string) {
		t.Helper()
		outcome, err := c.execute(t.Context(), script(`echo "$CI"`), io.Discard)
		must(t, err)
		if outcome.Output != want+"\n" {
			t.Errorf("CI is %q, want %q", outcome.Output, want)
		}
	}
	t.Setenv("CI", "false")
	check("false")
	must(t, os.Unsetenv("CI"))
	check("true")
}
