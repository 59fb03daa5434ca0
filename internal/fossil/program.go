package fossil

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Program returns the path of the fossil program.
func Program() (string, error) {
	path, err := exec.LookPath("fossil")
	if err != nil {
		return "", fmt.Errorf("install Fossil 2.21 or later (apt install fossil, brew install fossil, or from fossil-scm.org): %w", err)
	}
	return path, nil
}

// Version returns the version of the fossil program, such as "2.27".
func Version(ctx context.Context) (string, error) {
	out, _, err := command{args: []string{"version"}}.run(ctx)
	if err != nil {
		return "", err
	}
	var version string
	if _, err := fmt.Sscanf(string(out), "This is fossil version %s", &version); err != nil {
		return "", fmt.Errorf("the fossil on PATH does not seem to be Fossil: its version is %.80q", out)
	}
	return version, nil
}

// CheckVersion fails unless the fossil program is 2.21 or later.
func CheckVersion(ctx context.Context) error {
	version, err := Version(ctx)
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < 2 || (major == 2 && minor < 21) {
		return fmt.Errorf("the fossil on PATH is version %s; install 2.21 or later from fossil-scm.org", version)
	}
	return nil
}

// A command is one run of the fossil program. The paths in it must be absolute.
type command struct {
	args   []string
	env    []string // all that the program gets, besides its home
	stdin  io.Reader
	stdout io.Writer // if not nil, takes the output that run would return
}

// run returns what the program wrote, even if it failed.
func (c command) run(ctx context.Context) (stdout, stderr []byte, err error) {
	cmd, err := c.prepare(ctx)
	if err != nil {
		return nil, nil, err
	}
	// A home that lasts for one command holds nobody's global settings, and needs no upkeep. Answering
	// a request needs none at all, and given one, Fossil spends milliseconds making a database in it.
	if c.args[0] != "http" {
		home, err := os.MkdirTemp("", "fossil-home-")
		if err != nil {
			return nil, nil, err
		}
		defer os.RemoveAll(home)
		cmd.Env = append(cmd.Env, "FOSSIL_HOME="+home)
	}
	var out, errOut bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if c.stdout != nil {
		cmd.Stdout = c.stdout
	}
	if err = cmd.Run(); errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if err != nil {
		err = failure("fossil "+c.args[0], cmp.Or(ctx.Err(), err), errOut.Bytes())
	}
	return out.Bytes(), errOut.Bytes(), err
}

// prepare returns a process to start, which ctx kills.
func (c command) prepare(ctx context.Context) (*exec.Cmd, error) {
	program, err := Program()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, c.args...)
	cmd.Env = append([]string{}, c.env...) // never nil, which would mean our own
	cmd.Dir = "/"                          // in no checkout
	cmd.Stdin = c.stdin
	// In a session of its own it cannot prompt on our terminal, and its CGI programs end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second // something that it started may keep the pipes open
	return cmd, nil
}

// failure explains why a program failed, in its own words if it had any.
func failure(program string, err error, stderr []byte) error {
	if said := strings.TrimSpace(string(stderr)); said != "" {
		return fmt.Errorf("%s: %.1000s (%w)", program, said, err)
	}
	return fmt.Errorf("%s: %w", program, err)
}
