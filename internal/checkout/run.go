package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// How much of the end of a test's output is kept.
const (
	tailLines = 100
	tailBytes = 16 << 10
)

// An Outcome is how one test went.
type Outcome struct {
	Name    string  `json:"name"`
	Passed  bool    `json:"passed"`
	Why     string  `json:"why,omitempty" doc:"how it ended, if it failed"`
	Seconds float64 `json:"seconds"`
	Output  string  `json:"output" doc:"the last 100 lines that it wrote"`

	NoProgram bool `json:"no_program,omitempty" doc:"it failed because a program was not found"`
}

// Run runs a test, and notes whether it passed on the files, which are as the test finds them.
func (c *Checkout) Run(ctx context.Context, t Test, files Snapshot) (Outcome, error) {
	o, err := c.execute(ctx, t, io.Discard)
	if err != nil {
		return o, err
	}
	proof := ""
	if o.Passed {
		proof = t.proof(files)
	}
	return o, c.note(ctx, t.noteName(), proof)
}

func (c *Checkout) execute(ctx context.Context, t Test, all io.Writer) (Outcome, error) {
	limited, cancel := context.WithTimeout(ctx, time.Duration(t.Timeout))
	defer cancel()
	var output tail
	cmd := c.command(limited, t.Command[0], t.Command[1:]...)
	if _, isSet := os.LookupEnv("CI"); !isSet {
		// Without it, runners such as Vitest pass, and then watch for changes until the timeout.
		cmd.Env = append(cmd.Environ(), "CI=true")
	}
	cmd.Stdout = io.MultiWriter(&output, all)
	cmd.Stderr = cmd.Stdout
	began := time.Now()
	err := cmd.Run()
	if cmd.Process != nil {
		_ = cmd.Cancel() // ends what the test left running, and fails if there is nothing
	}
	o := Outcome{Name: t.Name, Seconds: time.Since(began).Round(10 * time.Millisecond).Seconds(), Output: output.String()}
	switch {
	case ctx.Err() != nil:
		return o, ctx.Err()
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		o.Passed = true
	case limited.Err() != nil:
		o.Why = fmt.Sprintf("it was ended at its timeout of %s", t.Timeout)
	default:
		o.Why, o.NoProgram = err.Error(), lacksProgram(err)
	}
	return o, nil
}

// A tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	if t.kept = append(t.kept, p...); len(t.kept) > tailBytes {
		t.kept = slices.Delete(t.kept, 0, len(t.kept)-tailBytes)
	}
	return len(p), nil
}

func (t *tail) String() string {
	lines := slices.Collect(strings.Lines(string(t.kept)))
	return strings.Join(lines[max(len(lines)-tailLines, 0):], "")
}

// lacksProgram reports whether a test ended for want of a program on the PATH: its own, or one that its shell looked for.
func lacksProgram(err error) bool {
	const shellNotFound = 127
	exit, exited := errors.AsType[*exec.ExitError](err)
	return errors.Is(err, exec.ErrNotFound) || exited && exit.ExitCode() == shellNotFound
}
