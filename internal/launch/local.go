package launch

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox/proc"
	"ocx/internal/spare"
)

// local starts watchers as processes of this host, and finds them again by their identity.
type local struct {
	root   root.Dir
	log    *slog.Logger
	spares *spare.Shelf[*blank]
}

func newLocal(dir root.Dir, log *slog.Logger) local {
	return local{dir, log, spare.NewShelf(1, (*blank).discard)}
}

func (l local) Start(ctx context.Context, a runstate.Assignment, room Room) error {
	keeper, err := l.spawn(a, room.Slot, nil)
	if err != nil {
		return err
	}
	go l.spares.Stock(ctx, func() (*blank, error) { return l.blank(a, nil, nil) })
	go func() {
		if err := keeper.Exit(); err != nil {
			l.log.Warn("a watcher ended badly", "run", protocol.Short(a.Run), "how", err, "log", runstate.For(l.root, a.Run).WatcherLog())
		}
	}()
	return nil
}

func (local) Await(ctx context.Context, folder runstate.Folder, _ Follower) (bool, error) {
	return folder.AwaitWatcher(ctx)
}

// command returns a watcher's command line.
func (l local) command(a runstate.Assignment) []string {
	return []string{filepath.Join(a.Release, "ocx"), "watch", a.Run, a.Server, a.Credentials, "--root", string(l.root)}
}

// open makes a run's folder, takes its lock and opens its log. A watcher started by hand may be
// there, and its files must not be written over.
func open(folder runstate.Folder) (lock, log *os.File, err error) {
	if err := os.MkdirAll(string(folder), 0o700); err != nil {
		return nil, nil, err
	}
	if lock, err = folder.Lock(); err != nil {
		return nil, nil, err
	}
	if log, err = os.OpenFile(folder.WatcherLog(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		lock.Close()
	}
	return lock, log, err
}

// spawn starts a watcher, and hands it the slot and the standard input, if there are any.
func (l local) spawn(a runstate.Assignment, slot *runstate.Slot, stdin *os.File) (*proc.Keeper, error) {
	folder := runstate.For(l.root, a.Run)
	lock, log, err := open(folder)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	defer log.Close()

	b := l.takeSpare(a)
	if b == nil || b.hand(a.Run, log, slot) != nil { // A spare may have been killed.
		if b, err = l.blank(a, stdin, log); err == nil {
			err = b.hand(a.Run, log, slot)
		}
		if err != nil {
			return nil, err
		}
	}
	if slot != nil {
		a.Slot = slot.File().Name()
	}
	if err := errors.Join(folder.Assignment().Jot(a), folder.Watcher().Jot(b.Identity()), root.Unlock(lock)); err != nil {
		b.Abandon()
		return nil, err
	}
	return b.Keeper, b.Release()
}
