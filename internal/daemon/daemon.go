// Package daemon starts a watcher for each run that the server offers this machine, and reports for
// watchers that have died.
//
// It holds nothing that a restart would lose. For each login, one loop compares its server's list of open
// runs with what it is attending to, and gives each run at most one job at a time: to start a watcher and wait
// for it, to refuse the run, to recover after a watcher, or to put away a run that is over.
//
// The list may be stale by the time a job acts on it. That is harmless, because every claim and
// report names its attempt and the server takes only the first; a pause after each job keeps it cheap.
// An idle daemon has one long poll open for each login, and looks now and then for new credentials.
// Loops share the machine's slots, and each leaves the others' runs alone.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"ocx/internal/client"
	"ocx/internal/launch"
	"ocx/internal/retry"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox/cgroup"
	"ocx/internal/tool"
)

// Config says which node a daemon is.
type Config struct {
	Root        root.Dir
	Credentials string // the path of the node's file; "" for every node in the root
	Log         *slog.Logger
	Lock        *os.File // from [Lock], if the caller has taken the root already
}

// A Daemon is the one daemon of a root.
type Daemon struct {
	root   root.Dir
	log    *slog.Logger
	only   string              // the one credentials file to serve; "" for all of the root
	common runstate.Assignment // what watchers are told, whatever their login
	lock   *os.File
	bell   *os.File

	reserve *root.Reserve

	launcher      launch.Launcher
	loginsUnnoted bool // the last jotLogins failed

	sandboxWorks atomic.Bool
	serving      sync.Map // by project and login, the file of each that has a loop
}

// Lock takes a root for its one daemon, until the file is closed.
func Lock(dir root.Dir) (*os.File, error) {
	if err := dir.Make(); err != nil {
		return nil, err
	}
	lock, err := root.TryLock(filepath.Join(dir.Runs(), "daemon.lock"), root.Exclusive)
	if errors.Is(err, root.ErrLocked) {
		return nil, tool.Errorf(tool.Conflict, "a daemon is already running in %s, by itself or as part of ocx up", dir).
			WithFix("end that one, or give this one another --root")
	}
	return lock, err
}

// New takes the root for a daemon, until [Daemon.Run] returns. A host that cannot sandbox is no
// error: its runs are refused with the remedy.
func New(config Config) (_ *Daemon, err error) {
	d := &Daemon{root: config.Root, log: cmp.Or(config.Log, slog.Default())}
	if config.Credentials != "" {
		if d.only, err = filepath.Abs(config.Credentials); err != nil {
			return nil, err
		}
		if _, err := client.ReadCredentials(d.only); err != nil {
			return nil, err
		}
	}
	if d.lock = config.Lock; d.lock == nil {
		if d.lock, err = Lock(d.root); err != nil {
			return nil, err
		}
	}

	ctx := context.Background()
	d.reserve = d.root.Reserve()
	d.reserve.Spend(ctx)
	var errs [4]error
	d.common.Settings, errs[0] = runstate.LoadSettings(d.root)
	d.common.Clone, errs[1] = runstate.CloneCode(ctx, d.root)
	d.common.Release, errs[2] = runstate.InstallRelease(d.root)
	d.bell, errs[3] = runstate.OpenBell(d.root)
	if err := cmp.Or(errs[:]...); err != nil {
		d.close()
		return nil, err
	}
	d.reserve.Tend()
	if err := cgroup.Given().Prepare(); err != nil {
		d.log.Warn("cannot use the cgroup; runs are held to their limits by polling alone", "why", err)
		os.Unsetenv(cgroup.Variable) // Watchers would inherit it.
	}
	d.launcher = launch.New(d.root, d.common.Settings, d.log)
	d.jotLogins() // before anyone is told that it is ready
	d.probe(ctx)
	return d, nil
}

func (d *Daemon) close() {
	d.bell.Close()
	d.lock.Close()
}

// Clone returns the code by which a run can be sent to this machine alone.
func (d *Daemon) Clone() string { return d.common.Clone }

// Run works until ctx ends, and leaves its watchers running. It fails only if the daemon has one login,
// and the server turns that away before it has ever taken it.
func (d *Daemon) Run(ctx context.Context) error {
	defer d.close()
	folders, err := runstate.All(d.root)
	if err != nil {
		return err
	}
	d.pruneReleases(folders)
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	background.Go(func() {
		for retry.Sleep(ctx, diskLook) == nil {
			d.reserve.Tend()
		}
	})
	return d.serveAll(ctx)
}
