package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox"
	"ocx/internal/sandbox/cgroup"
	"ocx/internal/sandbox/proc"
)

// A job is the daemon attending to one run.
type job struct {
	*login
	folder runstate.Folder
	log    *slog.Logger
	offers <-chan protocol.Offer // the run as the server lists it, at once and after each change
}

// recover waits until the run has no watcher, and then does what its last one left undone.
func (j job) recover(ctx context.Context) error {
	if _, err := j.await(ctx); err != nil {
		return err
	}
	if err := j.reclaim(); err != nil {
		return err
	}
	cgroup.Given().RemoveGroups(j.folder.CgroupOwner())
	if err := j.folder.RemoveScratch(); err != nil {
		j.log.Warn("cannot delete a sandbox's temporary files", "why", err)
	}
	if err := j.folder.Outbox().Flush(ctx, j.server, j.log); err != nil {
		return err
	}
	claim, err := j.folder.Claim().Load()
	if err != nil || !claim.Granted || claim.Concluded {
		return err
	}
	return j.conclude(ctx, claim.Attempt)
}

// reclaim empties the sandbox of a watcher that had no namespace of its own.
func (j job) reclaim() error {
	init, err := j.folder.Init().Load()
	if err != nil || init == (proc.Identity{}) {
		return err
	}
	if err := sandbox.Reclaim(init); err != nil {
		return err
	}
	return j.folder.Init().Remove()
}

func lost() protocol.Ended {
	return protocol.Ended{Outcome: protocol.Lost, Why: "Its watcher died, or its machine restarted."}
}

// mourn ends an attempt that the server says is running here, though no watcher that the daemon knows
// of has it. Such an attempt may have left no files at all.
func (j job) mourn(ctx context.Context, attempt protocol.Attempt) error {
	if had, err := j.await(ctx); ctx.Err() != nil {
		return err
	} else if had {
		return j.recover(ctx)
	}
	if err := j.recover(ctx); err != nil {
		// Damaged files must not leave a run open for ever, but a watcher that lives holds its lock.
		j.log.Error("cannot recover a run", "why", err)
		if lock, err := j.folder.Lock(); errors.Is(err, root.ErrLocked) {
			return err
		} else if err == nil {
			defer lock.Close()
		}
	}
	return j.conclude(ctx, attempt)
}

// refuse ends a run that this host cannot take, unless it now can.
func (j job) refuse(ctx context.Context, attempt protocol.Attempt, offer protocol.Offer) error {
	var why error
	if offer.Unconfined {
		why = runstate.AllowUnconfined(j.root)
	} else {
		why = j.probeSandbox(ctx)
	}
	if why == nil || ctx.Err() != nil {
		return nil
	}
	return j.decline(ctx, attempt, why)
}

// retire puts away a run that the server no longer lists.
func (j job) retire(ctx context.Context, project string) error {
	last, err := j.folder.Assignment().Load()
	if err != nil || last.Run != "" && (last.Project != project || last.Node != j.common.Node) {
		return err // it is not this server's to call over
	}
	if err := j.recover(ctx); err != nil {
		return err
	}
	space, err := j.folder.Workspace().Load()
	if err != nil {
		return err
	}
	if space.Open() {
		return j.tidy(ctx, last.Number, project)
	}
	if claim, err := j.folder.Claim().Load(); err != nil || claim.Granted || claim.Number > 0 {
		return err
	}
	return os.RemoveAll(string(j.folder)) // nothing of it ever ran here
}

// tidy has a watcher remove or keep the workspace of a run that is over.
func (j job) tidy(ctx context.Context, attempt int, project string) error {
	assignment := j.common
	assignment.Run, assignment.Number, assignment.Project, assignment.Tidy = j.folder.Run(), attempt, project, true
	if err := j.watch(ctx, assignment, nil); err != nil {
		return err
	}
	if space, err := j.folder.Workspace().Load(); err != nil || !space.Open() {
		return err
	}
	return fmt.Errorf("its watcher neither removed nor kept its workspace; see %s", j.folder.WatcherLog())
}
