// Package launch is the seam between a daemon and the place where its watchers run: this host, or a
// job of a cluster's scheduler.
//
// A [Launcher] does two things: it starts a watcher, and it waits until a run has none. It keeps
// what it needs to find the watcher again in the run's folder before it starts anything, so a new
// daemon can wait for the watchers of an old one. It never talks to the server.
//
// A scheduler's job runs [InJob], which starts the watcher on the compute node just as a daemon
// would on its own host. The two hosts share only the root's plain files and their locks. Slots,
// the daemon's bell and process identities hold on one host alone, so a job takes no slot, and only
// the scheduler is believed about whether it lives.
package launch

import (
	"context"
	"log/slog"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
)

// A Launcher starts watchers, and knows when they are gone. An error of kind Refused from either
// method means that the attempt has not started and will not.
type Launcher interface {
	// Start starts a watcher for a run that has none, and does not wait for it.
	Start(ctx context.Context, a runstate.Assignment, room Room) error

	// Await waits until the run has no watcher, and reports whether it had one. If the launcher knows
	// why a watcher left its attempt unfinished, it leaves that as the folder's ending.
	Await(ctx context.Context, folder runstate.Folder, f Follower) (had bool, err error)
}

// Room is what a watcher works in: a slot of this host, or what a scheduler sets aside.
type Room struct {
	Slot   *runstate.Slot
	Limits protocol.Limits
}

// A Follower is the daemon, as a launcher sees it while it waits.
type Follower struct {
	// Offers gives the run as the server lists it, at once and after each change.
	Offers <-chan protocol.Offer
	// Queued is told why an attempt has not been claimed yet, whenever that changes.
	Queued func(attempt protocol.Attempt, why string)
}

// New returns the launcher that the settings name.
func New(dir root.Dir, settings runstate.Settings, log *slog.Logger) Launcher {
	here := newLocal(dir, log)
	if settings.Scheduled() {
		return &cluster{local: here}
	}
	return here
}
