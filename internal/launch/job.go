package launch

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

// InJob is the first process of a scheduler's job. It starts the run's watcher in namespaces of its
// own, and stays until that has ended. The watcher's input closes when the job is told to end or this
// process dies, so no watcher outlives its job, however the scheduler tracks processes.
func InJob(ctx context.Context, dir root.Dir, run string) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	if !runstate.IsHash(run) {
		return tool.Errorf(tool.Invalid, "%.80q is not the full hash of a run", run)
	}
	a, err := runstate.For(dir, run).Assignment().Load()
	if err != nil {
		return err
	} else if !a.InJob {
		return tool.Errorf(tool.Setup, "%s holds no job for run %s", dir, protocol.Short(run)).
			WithFix("keep the daemon's root on a file system that compute nodes see at the same path")
	}
	input, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	context.AfterFunc(ctx, func() { lifeline.Close() })
	keeper, err := newLocal(dir, nil).spawn(a, nil, input)
	if err != nil {
		return err
	}
	return keeper.Exit()
}
