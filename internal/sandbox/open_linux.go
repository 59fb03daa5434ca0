package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"ocx/internal/sandbox/cgroup"
	"ocx/internal/sandbox/proc"
)

// self is the running executable, even if its file has been replaced since.
const self = "/proc/self/exe"

// initProcs keeps init's threads few on a host with many cores.
const initProcs = "GOMAXPROCS=2"

// Open makes a box, and returns once its init is ready. The context bounds only
// the opening. After an error nothing is left running.
func Open(ctx context.Context, spec Spec) (*Box, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if spec.Listen < 0 || spec.Listen > 65535 {
		return nil, fmt.Errorf("%d is not a port to listen on", spec.Listen)
	}
	group, err := spec.Share.newGroup()
	if err != nil {
		return nil, fmt.Errorf("cannot make the sandbox's cgroup: %w. Have systemd delegate it, or unset %s", err, cgroup.Variable)
	}
	open := openConfined
	if spec.Unconfined {
		open = openUnconfined
	}
	box, err := open(ctx, spec, group)
	if err != nil {
		group.Remove()
		return nil, err
	}
	box.share = spec.Share
	box.group = group
	return box, nil
}

func openUnconfined(ctx context.Context, spec Spec, group cgroup.Group) (*Box, error) {
	config := initConfig{Proc: "/proc", Dev: "/dev", Listen: listenAddress(spec), Memory: spec.Share.Memory}
	cmd := &exec.Cmd{Path: self, Args: []string{initName, config.String()}, Env: []string{initProcs}}
	return launch(ctx, cmd, nil, func() error { return spec.Share.start(cmd, group) })
}

func openConfined(ctx context.Context, spec Spec, group cgroup.Group) (*Box, error) {
	l, err := newLayout(spec)
	if err != nil {
		return nil, err
	}
	l.group = group
	if spec.Scratch != "" {
		l.scratch, err = makeScratch(spec.Scratch, l.user)
		if err != nil && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
			return nil, fmt.Errorf("cannot make the sandbox's folder for temporary files: %w", err)
		}
	}
	box, err := l.open(ctx)
	if err != nil {
		l.scratch.remove()
		return nil, err
	}
	box.scratch = l.scratch
	return box, nil
}

func listenAddress(spec Spec) string {
	switch {
	case spec.Listen == 0:
		return ""
	case spec.HostNetwork || spec.Unconfined:
		return "127.0.0.1:0" // other boxes are on this network too
	}
	return fmt.Sprintf("127.0.0.1:%d", spec.Listen)
}

// A setupError says that bwrap or init gave up before the box was ready.
type setupError struct{ said string }

func (e *setupError) Error() string { return "cannot set up the sandbox: " + e.said }

// launch has start run cmd as user, with the lifeline as its first extra file,
// and waits for init. Start may change its thread, which ends with it.
func launch(ctx context.Context, cmd *exec.Cmd, user *syscall.Credential, start func() error) (*Box, error) {
	stderr, err := memoryFile("")
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	lifeline, far, err := newChannel()
	if err != nil {
		return nil, err
	}
	cmd.Dir, cmd.Stderr = "/", stderr
	cmd.ExtraFiles = append([]*os.File{far}, cmd.ExtraFiles...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: user}
	err = onDoomedThread(start)
	far.Close()
	if err != nil {
		lifeline.Close()
		return nil, err
	}

	b := &Box{lifeline: lifeline, outer: cmd, user: user}
	keep := context.AfterFunc(ctx, func() { lifeline.Close() })
	err = b.awaitReady()
	if keep() && err == nil {
		return b, nil
	}
	b.abandon()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if errors.Is(err, ErrClosed) {
		said, _ := readFromStart(stderr) // the exit status stands in for it
		return nil, &setupError{cmp.Or(strings.TrimSpace(said), cmd.ProcessState.String())}
	}
	return nil, err
}

func (b *Box) awaitReady() error {
	_, files, err := b.lifeline.await(1)
	if err != nil {
		return err
	}
	defer closeAll(files)
	if b.init, err = proc.Adopt(files[0]); err != nil {
		return fmt.Errorf("identify the sandbox's init: %w", err)
	}
	if len(files) > 1 {
		listener, err := net.FileListener(files[1])
		if err != nil {
			return err
		}
		b.listener = &Listener{TCPListener: listener.(*net.TCPListener), box: b}
	}
	if len(files) > 2 {
		b.names, _ = serveNames(files[2]) // where the host forbids it, the box has only the names in /etc/hosts
	}
	return nil
}

// abandon ends a box that did not open. Killing bwrap halfway could strand its
// child, so it is left to reach init, which finds the lifeline closed. If it
// hangs, its whole group is killed; it is unreaped, so the number is still its own.
func (b *Box) abandon() {
	b.closeSockets()
	if outer, err := proc.Hold(b.outer.Process.Pid); err == nil {
		select {
		case <-outer.Done():
		case <-time.After(answerTimeout):
		}
	}
	_ = syscall.Kill(-b.outer.Process.Pid, syscall.SIGKILL) // most often there is nobody left
	_ = b.outer.Wait()
}
