package checkout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// fossilPatience is the time that Fossil's own server allows a sync.
const fossilPatience = 10 * time.Minute

// command prepares a program to run at the top of the checkout, with the caller's environment. In a
// session of its own it cannot prompt on a terminal, and all that it started ends when ctx does.
func (c *Checkout) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = c.Top
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second // something that it started may keep the pipes open
	return cmd
}

// run runs Fossil, and returns its standard output and standard error.
func (c *Checkout) run(ctx context.Context, args ...string) (stdout, stderr string, err error) {
	program, err := fossil.Program()
	if err != nil {
		return "", "", tool.Errorf(tool.Setup, "%w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, fossilPatience)
	defer cancel()
	err = fossil.Outlast(func() (string, error) {
		var out, errOut bytes.Buffer
		cmd := c.command(ctx, program, args...)
		cmd.Stdout, cmd.Stderr = &out, &errOut
		err := cmd.Run()
		stdout, stderr = out.String(), errOut.String()
		return stdout + "\n" + stderr, err
	})
	switch {
	case errors.Is(err, fossil.ErrLocked):
		return "", "", tool.Errorf(tool.Unavailable, "fossil %s failed: %w", args[0], err).WithFix("wait for that process, then try again")
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", "", tool.Errorf(tool.Setup, "fossil %s failed (%w): %s", args[0], cmp.Or(ctx.Err(), err), lastWords(stdout+stderr))
	}
	return stdout, stderr, nil
}

// lastWords returns the end of what Fossil said, on one line.
func lastWords(said string) string {
	return strings.Join(strings.Fields(protocol.Printable(said[max(len(said)-1000, 0):])), " ")
}

// query returns the second column of a query's rows, by the first.
func (c *Checkout) query(ctx context.Context, query string) (map[string][]string, error) {
	said, _, err := c.run(ctx, fossil.SQL("--readonly", ".timeout 30000", fossil.PairsQuery(query))...)
	if err != nil {
		return nil, err
	}
	return fossil.ReadPairs(said)
}

// note keeps a value in Fossil's database of the checkout, where [Checkout.fact] finds it.
func (c *Checkout) note(ctx context.Context, name, value string) error {
	c.facts[name] = []string{value}
	replace := fmt.Sprintf("REPLACE INTO vvar VALUES (CAST(x'%x' AS TEXT), CAST(x'%x' AS TEXT))", name, value)
	_, _, err := c.run(ctx, fossil.SQL(".timeout 30000", replace)...)
	return err
}
