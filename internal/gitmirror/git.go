package gitmirror

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"ocx/internal/tool"
)

// Where refs lie in the mirror.
const (
	heads         = "refs/heads/"
	tags          = "refs/tags/"
	upstreamHeads = "refs/upstream/heads/"
	upstreamTags  = "refs/upstream/tags/"
	exportRef     = "refs/ocx/export" // fast-import needs one to commit to
)

// settings are given to every git that works on a repository of ours.
var settings = [][2]string{
	{"core.hooksPath", os.DevNull},
	{"core.attributesFile", os.DevNull},
	{"core.fsync", "committed"}, // The map must not outlive the objects that it names.
	{"gc.pruneExpire", "never"}, // It also names commits that no ref leads to.
	{"gc.cruftPacks", "true"},   // Left loose, enough of those would start a gc at every export.
	{"gc.autoDetach", "false"},
	{"maintenance.auto", "false"},
	{"transfer.hideRefs", "refs/upstream"},
	{"transfer.hideRefs", "refs/ocx"},
	{"http.lowSpeedLimit", "1"},
	{"http.lowSpeedTime", "120"},
}

// A git runs git in one folder.
type git struct {
	dir    string
	users  bool   // with the user's own settings, hooks and terminal, since it acts for them
	source Source // whose login it may use
}

func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = g.dir, g.environment()
	// Asked politely, git takes its lock files away.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if !g.users {
		// In a session of its own, not even ssh can prompt on our terminal.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	}
	cmd.WaitDelay = 5 * time.Second // A helper of git's may keep the pipes open.
	return cmd
}

// environment keeps of git's own variables those that say how to reach a server, and never one that
// names a repository.
func (g git) environment() []string {
	kept := []string{"GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_EXEC_PATH"}
	if g.users {
		kept = append(kept, "GIT_CONFIG", "GIT_ASKPASS", "GIT_TERMINAL_PROMPT")
	}
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !slices.ContainsFunc(kept, func(k string) bool { return strings.HasPrefix(v, k) })
	})
	env = append(env, "GIT_ALLOW_PROTOCOL=file:git:http:https:ssh", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1")
	if g.users {
		return env
	}
	env = append(env, "GIT_DIR="+g.dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "LC_ALL=C")
	helper, login := g.source.credentials()
	all := slices.Concat(settings, helper)
	for i, s := range all {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s[1]))
	}
	return slices.Concat(env, login, []string{fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(all))})
}

func (g git) init(ctx context.Context) error {
	_, err := g.run(ctx, "", "init", "--quiet", "--bare", "--template=")
	return err
}

// run returns what git printed, without the last line break.
func (g git) run(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := g.command(ctx, args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	return strings.TrimSuffix(string(out), "\n"), g.failure(ctx, args[0], err, stderr.String())
}

// rows returns the words of each line that git prints. No ref's name holds a space or a tab.
func (g git) rows(ctx context.Context, args ...string) (rows [][]string, err error) {
	out, err := g.run(ctx, "", args...)
	for line := range strings.Lines(out) {
		rows = append(rows, strings.FieldsFunc(line, func(r rune) bool { return r <= ' ' }))
	}
	return rows, err
}

// failure explains why git failed, if it did, in its own words.
func (g git) failure(ctx context.Context, verb string, err error, said string) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return tool.Errorf(tool.Setup, "this needs git 2.32 or later, and there is none on PATH").WithFix("apt install git")
	}
	return fmt.Errorf("git %s: %.1000s (%w)", verb, strings.Join(strings.Fields(g.source.conceal(said)), " "), err)
}

// isNo reports whether err is git's way of answering no.
func isNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// descends reports whether a commit is the other, or has it in its history.
func (g git) descends(ctx context.Context, commit, other string) (bool, error) {
	_, err := g.run(ctx, "", "merge-base", "--is-ancestor", other, commit)
	if isNo(err) {
		return false, nil
	}
	return err == nil, err
}

// A pipe is a git that is being talked to.
type pipe struct {
	in  *bufio.Writer
	out *bufio.Reader

	// close ends its input, drops what is left of its output, and says how it ended.
	close func() error
}

// start starts git. If stdin is not nil, git reads that in place of the pipe.
func (g git) start(ctx context.Context, stdin io.Reader, args ...string) (*pipe, error) {
	cmd := g.command(ctx, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if stdin != nil {
		cmd.Stdin = stdin
	}
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return nil, g.failure(ctx, args[0], err, "")
	}
	p := &pipe{in: bufio.NewWriter(in), out: bufio.NewReader(out)}
	p.close = func() error {
		flushErr := p.in.Flush()
		in.Close()
		out.Close()
		return cmp.Or(g.failure(ctx, args[0], cmd.Wait(), stderr.String()), flushErr)
	}
	return p, nil
}
