package daemon

import (
	"context"
	"fmt"

	"ocx/internal/launch"
	"ocx/internal/protocol"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

// watch starts a watcher, hands it the slot if there is one, and sees it out.
func (j job) watch(ctx context.Context, assignment runstate.Assignment, slot *runstate.Slot) (err error) {
	room := launch.Room{Slot: slot}
	if assignment.Settings.Scheduled() && !assignment.Tidy {
		room.Limits, err = j.limits(ctx, assignment.Attempt)
	}
	if err == nil {
		err = j.launcher.Start(ctx, assignment, room)
	}
	slot.Release()
	switch kind := tool.KindOf(err); {
	case kind == tool.Conflict: // It has been stopped or taken since it was listed.
		return nil
	case kind == tool.Refused && !assignment.Tidy:
		return j.decline(ctx, assignment.Attempt, err)
	case err != nil:
		return fmt.Errorf("starting its watcher: %w", err)
	}
	return j.recover(ctx)
}

// limits asks what an attempt will be held to on this node.
func (j job) limits(ctx context.Context, attempt protocol.Attempt) (protocol.Limits, error) {
	claim := protocol.Claim{Attempt: attempt}
	var err error
	if claim.RSenders, err = runstate.LoadRSenders(j.root); err != nil {
		claim.RSendersFault = err.Error()
	}
	return j.server.Limits(ctx, claim)
}

// await waits until the run has no watcher, and reports whether it had one.
func (j job) await(ctx context.Context) (had bool, err error) {
	had, why := j.launcher.Await(ctx, j.folder, launch.Follower{Offers: j.offers, Queued: func(a protocol.Attempt, why string) {
		if err := j.server.Progress(ctx, protocol.Progress{Attempt: a, Activity: protocol.Queued, Detail: why}); err != nil && ctx.Err() == nil {
			j.log.Warn("cannot tell the server why a run is queued", "why", err)
		}
	}})
	if tool.KindOf(why) != tool.Refused {
		return had, why
	}
	last, err := j.folder.Assignment().Load()
	if err != nil {
		return had, err
	}
	return had, j.decline(ctx, last.Attempt, why)
}

// decline ends an attempt that will not start here.
func (j job) decline(ctx context.Context, attempt protocol.Attempt, why error) error {
	j.log.Warn("refusing a run", "why", why)
	return runstate.Send(ctx, j.server, j.log, protocol.Report{
		Attempt: attempt, Ended: &protocol.Ended{Outcome: protocol.Refused, Why: tool.Explain(why)},
	})
}
