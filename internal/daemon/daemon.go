// Package daemon starts a watcher for each run that the server offers this machine, and reports for
// watchers that have died.
//
// It holds nothing that a restart would lose. One loop compares the server's list of open runs with
// what it is attending to, and gives each run at most one job at a time: to start a watcher and wait
// for it, to refuse the run, to recover after a watcher, or to put away a run that is over.
//
// The list may be stale by the time a job acts on it. That is harmless, because every claim and
// report names its attempt and the server takes only the first; a pause after each job keeps it cheap.
// An idle daemon has one long poll open, and no timer.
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
	"time"

	"ocx/internal/client"
	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

// Config says which node a daemon is.
type Config struct {
	Root        root.Dir
	Credentials string // the path of the node's file
	Log         *slog.Logger
	Lock        *os.File // from [Lock], if the caller has taken the root already
}

// A Daemon is the one daemon of a root.
type Daemon struct {
	root   root.Dir
	log    *slog.Logger
	server *client.Client
	common runstate.Assignment // what all its watchers are told
	lock   *os.File
	bell   *os.File

	sign         sign
	sandboxWorks atomic.Bool
}

// Lock takes a root for its one daemon, until the file is closed.
func Lock(dir root.Dir) (*os.File, error) {
	if err := dir.Make(); err != nil {
		return nil, err
	}
	lock, err := runstate.TryLock(filepath.Join(dir.Runs(), "daemon.lock"))
	if errors.Is(err, runstate.ErrLocked) {
		return nil, tool.Errorf(tool.Conflict, "a daemon is already running in %s, by itself or as part of ocx up", dir).
			WithFix("end that one, or give this one another --root")
	}
	return lock, err
}

// New takes the root for a daemon, until [Daemon.Run] returns. A host that cannot sandbox is no
// error: its runs are refused with the remedy.
func New(config Config) (_ *Daemon, err error) {
	d := &Daemon{root: config.Root, log: cmp.Or(config.Log, slog.Default())}
	node, err := client.ReadCredentials(config.Credentials)
	if err != nil {
		return nil, err
	}
	if d.server, err = client.New(node); err != nil {
		return nil, err
	}
	if d.lock = config.Lock; d.lock == nil {
		if d.lock, err = Lock(d.root); err != nil {
			return nil, err
		}
	}

	ctx := context.Background()
	d.common = runstate.Assignment{Node: node.Login, Server: d.server.URL()}
	var errs [6]error
	d.common.Credentials, errs[0] = filepath.Abs(config.Credentials)
	d.common.Settings, errs[1] = runstate.LoadSettings(d.root)
	d.common.Clone, errs[2] = runstate.CloneCode(ctx, d.root)
	d.common.Release, errs[3] = runstate.InstallRelease(d.root)
	d.bell, errs[4] = runstate.OpenBell(d.root)
	errs[5] = runstate.Node(d.root).Jot(node.Login)
	if err := cmp.Or(errs[:]...); err != nil {
		d.close()
		return nil, err
	}
	d.probe(ctx)
	return d, nil
}

func (d *Daemon) close() {
	d.bell.Close()
	d.lock.Close()
}

// Clone returns the code by which a run can be sent to this machine alone.
func (d *Daemon) Clone() string { return d.common.Clone }

// Run works until ctx ends, and leaves its watchers running. It fails only if the server turns the
// node's login away before it has ever taken it.
func (d *Daemon) Run(ctx context.Context) error {
	defer d.close()
	folders, err := runstate.All(d.root)
	if err != nil {
		return err
	}
	disk := d.firstDisk()
	d.sign.set(d.describe(disk, nil), nil)
	work, err := d.askForWork(ctx, "", tool.Unauthenticated, tool.Refused)
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}

	var background sync.WaitGroup
	defer background.Wait()
	l := newLoop(d, &background, work, folders)
	l.disk, l.sweeper.due = disk, true
	background.Go(func() { d.followWork(ctx, work.Digest, l) })
	background.Go(func() { d.followBell(ctx, l) })
	l.run(ctx)
	return nil
}

func (d *Daemon) askForWork(ctx context.Context, seen string, final ...tool.Kind) (protocol.Work, error) {
	return retry.Do(ctx, d.log, "ask for work", func() (protocol.Work, error) {
		for {
			poll, interrupt := context.WithCancel(ctx)
			work, err := d.server.Work(poll, d.sign.request(d.Clone(), seen, interrupt))
			news := err != nil && poll.Err() != nil && ctx.Err() == nil
			if interrupt(); !news {
				return work, err
			}
		}
	}, final...)
}

func (d *Daemon) followWork(ctx context.Context, seen string, l *loop) {
	for {
		asked := time.Now()
		work, err := d.askForWork(ctx, seen)
		if err != nil {
			return
		}
		if work.Digest == seen {
			// A server that is closing answers at once.
			_ = retry.Sleep(ctx, 100*time.Millisecond-time.Since(asked))
		}
		seen = work.Digest
		l.tell(ctx, func() { l.work, l.heard = work, time.Now() })
	}
}

func (d *Daemon) followBell(ctx context.Context, l *loop) {
	defer context.AfterFunc(ctx, func() { d.bell.Close() })()
	for rings := make([]byte, 64); ; l.tell(ctx, func() { l.sweeper.due = true }) {
		if _, err := d.bell.Read(rings); err != nil {
			return
		}
	}
}
