package watcher

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/redact"
	"ocx/internal/retry"
	"ocx/internal/sandbox"
	"ocx/internal/terminal"
	"ocx/internal/tool"
)

// What a viewer may want of a watcher.
const (
	WantAttach = "attach" // the program's terminal
	WantShell  = "shell"  // a new shell in the run's sandbox
)

const (
	// farewell is how long a shell has to end, and a viewer to take the last screen, once the run is over.
	farewell = 3 * time.Second
	// shellDrain bounds the wait for a shell's last output: what it started may keep its terminal open.
	shellDrain = 100 * time.Millisecond
)

// visits is what people who come by the run's socket can be shown.
type visits struct {
	offered  chan struct{}      // closed once terminal is set
	terminal *terminal.Terminal // the program's

	// mu guards what follows, and the workspace's values. While it is held no program starts, so none can change
	// the paths that a shell's sandbox is being made from.
	mu   sync.Mutex
	box  *sandbox.Box    // that of the running program, if there is one
	life context.Context // ends as that box starts to close
}

func (v *visits) offer(t *terminal.Terminal) {
	v.terminal = t
	close(v.offered)
}

// share lets shells into a program's box for as long as life lasts. Call withdraw once it is closed.
func (v *visits) share(life context.Context, box *sandbox.Box) (withdraw func()) {
	set := func(box *sandbox.Box) {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.box, v.life = box, life
	}
	set(box)
	return func() { set(nil) }
}

// admit lets people in. The function that it returns sees them out, and ends their shells. A run whose
// socket cannot be made yet, as on a full disk, does not wait for it.
func (w *watcher) admit(ctx context.Context) (dismiss func()) {
	listener, err := w.Folder.Listen()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var visitors sync.WaitGroup
	visitors.Go(func() {
		if err != nil {
			if listener, err = retry.Do(ctx, w.Log, "open the socket for attach and shell", w.Folder.Listen); err != nil {
				return
			}
		}
		defer listener.Close()
		context.AfterFunc(ctx, func() { listener.Close() })
		for ctx.Err() == nil {
			if conn, err := listener.Accept(); err == nil {
				visitors.Go(func() { w.receive(ctx, conn) })
			} else {
				_ = retry.Sleep(ctx, time.Second) // out of files, or dismissed
			}
		}
	})
	return func() {
		cancel()
		visitors.Wait()
	}
}

func (w *watcher) receive(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(farewell, func() { conn.Close() }) })()
	viewer, err := terminal.Accept(conn)
	if err != nil {
		w.Log.Warn("turned a viewer away", "why", err)
		return
	}
	why := ""
	switch viewer.Want {
	case WantAttach:
		why, err = w.attach(ctx, viewer)
	case WantShell:
		why, err = w.shell(ctx, viewer)
	default:
		err = fmt.Errorf("this watcher has no %.40q to show", viewer.Want)
	}
	viewer.End(endOf(why, err))
}

func endOf(why string, err error) terminal.End {
	if err != nil {
		return terminal.End{Why: err.Error(), Refused: true, Fix: tool.FixOf(err)}
	}
	return terminal.End{Why: why}
}

func (w *watcher) attach(ctx context.Context, viewer *terminal.Viewer) (why string, err error) {
	short := protocol.Short(w.Run)
	if !w.grant.Run.Process.Terminal {
		return "", tool.Errorf(tool.Conflict, "run %s has no terminal", short).
			WithFix("ocx logs %s --follow shows its output, and ocx shell %[1]s opens a shell in its sandbox", short)
	}
	select {
	case <-w.visits.offered:
		w.visits.terminal.Show(viewer)
	case <-ctx.Done():
	}
	return "The run's program has ended.", nil
}

func (w *watcher) shell(ctx context.Context, viewer *terminal.Viewer) (why string, err error) {
	if w.grant.Run.Sandbox == nil {
		return "", tool.Errorf(tool.Conflict, "run %s has no sandbox to open a shell in", protocol.Short(w.Run)).
			WithFix("ocx workspaces says where its files are")
	}
	w.visits.mu.Lock()
	spec, command, err := w.view()
	if box, life := w.visits.box, w.visits.life; err == nil && box != nil {
		w.visits.mu.Unlock()
		return Shell(life, viewer, box, command, protocol.Limits{}, w.secrets.Load()) // the box is measured already
	}
	// Between programs, the shell gets a fresh sandbox like theirs. That is not by OpenBox, whose record
	// of the latest sandbox must stay that of the run's own program.
	spec.Share = w.nodeShare()
	var box *sandbox.Box
	if spec.HostUID = w.Settings.HostUID; err == nil {
		box, err = sandbox.Open(ctx, spec)
	}
	w.visits.mu.Unlock()
	if err != nil {
		return "", err
	}
	defer box.Close(0)
	if listener := box.Listener(); listener != nil {
		go w.serveGate(listener)
	}
	return Shell(ctx, viewer, box, command, w.grant.Run.Limits, w.secrets.Load())
}

// Shell shows a viewer a new shell in a box, with the command's environment, and holds the box to the
// limits. It returns why the shell is over. When the viewer leaves or ctx ends, the shell is hung up on.
func Shell(ctx context.Context, viewer *terminal.Viewer, box *sandbox.Box, command sandbox.Command, limits protocol.Limits, secrets *redact.Set) (why string, err error) {
	command.Args = []string{"/bin/sh", "-c", `exec "$(command -v bash || echo /bin/sh)"`}
	command.Env = append(command.Env, "TERM="+terminal.Name, "HISTFILE=/dev/null") // history would be unsaved work
	process, t, err := startOnTerminal(box, command, terminal.Config{Size: viewer.Size, Secrets: secrets})
	if err != nil {
		return "", fmt.Errorf("cannot start a shell: %w", err)
	}
	ctx, leave := context.WithCancel(ctx)
	var shown sync.WaitGroup
	shown.Go(func() {
		t.Show(viewer)
		// The terminal also closes as the shell exits, a moment before its status is known.
		select {
		case <-process.Done():
		case <-time.After(shellDrain):
			leave()
		}
	})
	defer leave()
	ended, err := await(ctx, box, process, limits)
	t.Close(shellDrain)
	shown.Wait()
	if err != nil && ctx.Err() != nil || errors.Is(err, sandbox.ErrClosed) {
		return "The shell has ended with its sandbox.", nil
	}
	return "The shell has ended: " + ended.Summary() + ".", err
}
