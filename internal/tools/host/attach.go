package host

import (
	"context"
	"net"
	"os"
	"time"

	"golang.org/x/term"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/terminal"
	"ocx/internal/tool"
	"ocx/internal/watcher"
)

// Attach joins a run's terminal.
var Attach = tool.Define(tool.Spec{
	Name: "attach", Group: group, Where: tool.Host, Changes: true, Foreground: true,
	Doc: "Join the terminal of a run, to watch it and type to it. Ctrl-] leaves, and the run goes on. " +
		"From any machine but its node, only an admin or the run's sender may type.",
}, attach)

// buildPatience bounds the wait for a watcher that is still building its run's workspace.
const buildPatience = 10 * time.Minute

type visitInput struct {
	Run string `json:"run" doc:"the run, by its hash or a prefix"`
}

type visitResult struct {
	Run   string `json:"run" doc:"the run's full hash"`
	Ended string `json:"ended,omitempty" doc:"why the terminal closed; absent if you left it"`

	ReadOnly bool `json:"read_only,omitempty" doc:"you could watch, but not type"`
}

func attach(ctx context.Context, call *tool.Call, in visitInput) (result visitResult, err error) {
	_, folder, err := findVisit(call, in.Run)
	if tool.KindOf(err) == tool.NotFound || err == nil && folder.Job().Exists() { // A job's socket is another host's.
		return remoteAttach(ctx, call, in.Run)
	}
	if err != nil {
		return result, err
	}
	short := protocol.Short(folder.Run())
	result.Run = folder.Run()
	err = call.Change("join the terminal of run "+short, func() error {
		conn, err := reach(ctx, call, folder)
		if err != nil {
			return err
		}
		if conn == nil {
			return tool.Errorf(tool.Conflict, "run %s is not running", short).WithFix("ocx status %s; ocx logs %[1]s shows what it printed", short)
		}
		result.Ended, err = join(ctx, call, conn, watcher.WantAttach)
		return err
	})
	return result, err
}

// findVisit returns the folder of a run that is on this machine, if the caller is at a terminal.
func findVisit(call *tool.Call, run string) (root.Dir, runstate.Folder, error) {
	dir, err := ownRoot(call)
	if err != nil {
		return "", "", err
	}
	folder, err := findFolder(dir, run)
	switch {
	case err != nil:
	case folder == "":
		err = tool.Errorf(tool.NotFound, "run %.64s has not started on this machine", run).
			WithFix("ocx status names its node; run this there, with the --root of its daemon")
	default:
		err = atTerminal(call)
	}
	return dir, folder, err
}

func atTerminal(call *tool.Call) error {
	if !call.DryRun && (call.Door != tool.DoorCLI || !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd()))) {
		return tool.Errorf(tool.Invalid, "this needs a terminal as its standard input and output").
			WithFix("run it at one, with ssh -t if that is elsewhere; ocx logs needs none")
	}
	return nil
}

// reach connects to the run's watcher, or returns nil if it has none. A watcher takes no visitors
// while it builds the workspace or tidies up.
func reach(ctx context.Context, call *tool.Call, folder runstate.Folder) (net.Conn, error) {
	for began, told := time.Now(), false; ; {
		conn, dialErr := folder.Dial()
		if dialErr == nil {
			return conn, nil
		}
		if live, err := watched(folder); !live {
			return nil, err
		}
		if waited := time.Since(began); waited > buildPatience {
			return nil, tool.Errorf(tool.Unavailable, "cannot reach the run's watcher: %w", dialErr).WithFix("see %s", folder.WatcherLog())
		} else if waited > time.Second && !told {
			call.Progress("Waiting for the run's workspace.")
			told = true
		}
		if err := retry.Sleep(ctx, lookEvery); err != nil {
			return nil, err
		}
	}
}

// join returns why the terminal closed, or "" if the person left it.
func join(ctx context.Context, call *tool.Call, conn net.Conn, want string) (ended string, err error) {
	call.Progress("Ctrl-] leaves.")
	end, err := terminal.Join(ctx, conn, want, os.Stdin, os.Stdout)
	switch {
	case err != nil:
		return "", tool.Errorf(tool.Unavailable, "%w", err).WithFix("ocx status")
	case end == nil:
		return "", nil
	case end.Refused:
		return "", tool.Errorf(tool.Conflict, "%s", end.Why).WithFix("%s", end.Fix)
	}
	return end.Why, nil
}

func (r visitResult) Show(page *tool.Page) {
	if r.Ended != "" {
		page.Line("%s", r.Ended)
		return
	}
	page.Line("You have left run %s.", protocol.Short(r.Run))
}
