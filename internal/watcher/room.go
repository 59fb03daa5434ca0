package watcher

import (
	"context"
	"errors"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/root"
	"ocx/internal/sandbox"
)

// While the node's disk is full, no program runs. What is left of the disk is then OCX's own, so that
// it can still stop runs and remove workspaces. Once there is room, each run goes on where it was.

// OpenBox is [workspace.Site.OpenBox] for the run's own programs: it opens the sandbox once the disk
// has room, holds it to its share of the node, and freezes it whenever the disk is full.
func (w *watcher) OpenBox(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, error) {
	if err := w.awaitRoom(ctx, func() {}); err != nil {
		return nil, err
	}
	spec.Share = w.nodeShare()
	box, err := w.Site.OpenBox(ctx, spec)
	if err != nil {
		return nil, err
	}
	// A program that is being stopped can fill the disk too, so this lasts as long as the box.
	open, closed := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		<-box.Done()
		closed()
	}()
	go w.tend(open, box, spec)
	return box, nil
}

// tend looks after a box until ctx ends. One timer serves all that it does, since waking is most of what an idle box costs.
func (w *watcher) tend(ctx context.Context, box *sandbox.Box, spec sandbox.Spec) {
	gauge := gauge{w: w, box: box, measured: time.Now()}
	defer gauge.close()
	room := w.Root.Room()
	growth := growth{free: room.Free}
	for pause := root.LookEvery; retry.Sleep(ctx, pause) == nil; {
		before := room.Free
		room = w.Root.Room()
		pause = nextLook(pause, before-room.Free, room.Free)
		if room.Full {
			w.metFullDisk.Store(true)
			box.Freeze()
			w.Log.Warn("the disk is full; the program is frozen until there is room")
		}
		w.pauseIfFilling(ctx, box, spec, &growth, room)
		switch {
		case room.Full:
			// A person's shell may start in the box meanwhile, to delete files. It runs unless it takes the last room.
			_ = w.awaitRoom(ctx, box.Freeze) // It fails only once ctx has ended.
			pause = 0
		case box.Frozen() && !growth.filling:
			box.Thaw()
		}
		gauge.look()
		if gauge.idle && !room.NearItsEnd() && !room.Full {
			pause = glanceEvery // Which pays for the gauge.
		}
	}
	if growth.filling {
		w.tellOfPause(protocol.Trouble{})
	}
}

// nextLook returns how long to wait before the disk is looked at again. That is less than usual if, at the rate at
// which it lost space in the last wait, a quarter of what is free would be gone by then.
func nextLook(last time.Duration, lost, free int64) time.Duration {
	if lost <= 0 {
		return root.LookEvery
	}
	untilThen := float64(last) * float64(free) / 4 / float64(lost)
	return time.Duration(min(max(untilThen, float64(root.LookEvery/10)), float64(root.LookEvery)))
}

// awaitRoom returns at once if the disk is not full. Otherwise it waits until there has been room for
// long enough that the reserves are whole again. Meanwhile it calls exhausted whenever the disk is that.
func (w *watcher) awaitRoom(ctx context.Context, exhausted func()) error {
	var lastFull time.Time
	for {
		if w.Root.Full() {
			lastFull = time.Now()
		}
		if lastFull.IsZero() {
			return nil
		}
		if time.Since(lastFull) >= root.Settling {
			w.Root.Reserve().Tend() // The daemon may be down.
			return nil
		}
		if w.Root.Exhausted() {
			exhausted()
		}
		if err := retry.Sleep(ctx, root.LookEvery); err != nil {
			return err
		}
	}
}

// saveWhenPossible calls save until it works, fails for another reason than a full disk, or the attempt ends.
func (w *watcher) saveWhenPossible(save func() error) error {
	for {
		err := save()
		if !diskFull(err) || !w.Root.Full() {
			return err
		}
		select {
		case <-time.After(root.LookEvery):
		case <-w.ending:
			return err
		}
	}
}

// build builds the workspace. A step that a full disk cut short is taken again once there is room.
func (w *watcher) build(ctx context.Context) error {
	for {
		err := w.space.Build(ctx, w.gateURL, func(args []string) error { return w.step(ctx, args) })
		if err == nil {
			return nil
		}
		err = blameDisk(err, w.Root.Free())
		if ctx.Err() != nil || !diskFull(err) || !w.Root.Full() {
			return err
		}
		if err := w.awaitRoom(ctx, func() {}); err != nil {
			return err
		}
	}
}

// runOnce runs the program of a run that is no session. A build that met a full disk may have failed for
// lack of room, or by a timeout while it was frozen. So it gets a second try, and gives no verdict if that goes the same way.
func (w *watcher) runOnce(ctx context.Context) error {
	for range 2 {
		w.metFullDisk.Store(false)
		err := w.takeTurns(ctx)
		ended, finished := errors.AsType[ending](err)
		lackedRoom := w.metFullDisk.Load() || w.Root.Full()
		if !finished || ctx.Err() != nil || !w.grant.Run.Process.Verdict || protocol.Ended(ended).Verdict() != protocol.Fail || !lackedRoom {
			return err
		}
	}
	return ending{Outcome: protocol.Failed, Why: "It failed twice, and each time its node's disk was full.\nTo mend it: make more room there, and use ocx rerun"}
}
