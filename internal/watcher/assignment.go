package watcher

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox/proc"
	"ocx/internal/tool"
)

// takeAssignment learns what this watcher is to do, and returns the lock that keeps others from it.
func (w *watcher) takeAssignment(ctx context.Context, config Config) (lock *os.File, err error) {
	if config.ByHand {
		w.Assignment, err = w.assignByHand(ctx, config)
	} else if w.Assignment, err = w.Folder.Assignment().Load(); err == nil && w.Run == "" {
		err = tool.Errorf(tool.Conflict, "no daemon has given run %s to this watcher", protocol.Short(config.Run)).
			WithFix("let ocx daemon start it; or, for a manual run, add --by-hand")
	}
	if err != nil {
		return nil, err
	}
	w.slot = runstate.InheritSlot(w.Slot)
	if err := os.MkdirAll(string(w.Folder), 0o700); err != nil {
		return nil, err
	}
	if lock, err = w.Folder.Lock(); errors.Is(err, root.ErrLocked) {
		return nil, tool.Errorf(tool.Conflict, "run %s has a watcher already", protocol.Short(w.Run))
	} else if err != nil || !config.ByHand {
		return lock, err
	}
	self, err := proc.Hold(os.Getpid())
	if err == nil {
		defer self.Close()
		err = errors.Join(w.Folder.Assignment().Jot(w.Assignment), w.Folder.Watcher().Jot(self.Identity()))
	}
	if err != nil {
		lock.Close()
	}
	return lock, err
}

// assignByHand does the daemon's part for a manual run. Its person does not wait for a slot.
func (w *watcher) assignByHand(ctx context.Context, config Config) (a runstate.Assignment, err error) {
	a = runstate.Assignment{Attempt: protocol.Attempt{Run: config.Run}, Node: w.Client.Credentials().Login, Server: w.Client.URL()}
	if err := w.Root.Make(); err != nil {
		return a, err
	}
	if a.Credentials, err = filepath.Abs(config.Credentials); err != nil {
		return a, err
	}
	if a.Settings, err = runstate.LoadSettings(w.Root); err != nil {
		return a, err
	}
	if a.Clone, err = runstate.CloneCode(ctx, w.Root); err != nil {
		return a, err
	}
	work, err := w.Client.Work(ctx, protocol.WorkRequest{Clone: a.Clone})
	if err != nil {
		return a, err
	}
	i := slices.IndexFunc(work.Runs, func(o protocol.Offer) bool { return o.Run == config.Run })
	if i < 0 || !work.Runs[i].Manual || !(protocol.State{Phase: work.Runs[i].Phase}).Claimable() {
		return a, tool.Errorf(tool.Conflict, "%s is not a manual run that waits for %s on this machine", protocol.Short(config.Run), a.Node).
			WithFix("ocx status %s", protocol.Short(config.Run))
	}
	a.Number, a.Project = work.Runs[i].Attempt, work.Project
	a.Release, err = runstate.InstallRelease(w.Root)
	return a, err
}
