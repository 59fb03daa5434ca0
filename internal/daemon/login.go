package daemon

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"ocx/internal/client"
	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

// rebuff is the pause after a server has turned a login away.
const rebuff = 5 * time.Second

// diskLook is how soon the daemon notices that the free space has changed.
const diskLook = time.Second

// A login is the daemon as one node of one project. Its fields hide the daemon's of the same name.
type login struct {
	*Daemon
	log    *slog.Logger
	server *client.Client
	common runstate.Assignment // what all its watchers are told
	sign   sign
}

// serve takes runs with a shift's credentials until ctx ends. It gives up on a login that has never
// worked only if the daemon has no other.
func (d *Daemon) serve(ctx context.Context, file string, s *shift) error {
	if s.credentials.Pending() {
		return d.awaitApproval(ctx, s.credentials)
	}
	n := &login{Daemon: d, log: d.log.With("node", s.credentials), common: d.common}
	for told := ""; ; {
		err := n.takeRuns(ctx, file, s)
		if err == nil || ctx.Err() != nil || len(d.files()) == 1 && tool.KindOf(err) != tool.Conflict {
			return err
		}
		if err.Error() != told {
			told = err.Error()
			n.log.Error("cannot take runs with "+file+"; trying again", "why", told)
		}
		if err := retry.Sleep(ctx, rebuff); err != nil {
			return err
		}
	}
}

func (n *login) takeRuns(ctx context.Context, file string, s *shift) (err error) {
	if n.server, err = client.New(s.credentials); err != nil {
		return err
	}
	n.common.Node, n.common.Server, n.common.Credentials = s.credentials.Login, n.server.URL(), file
	disk := n.firstDisk()
	n.sign.set(n.describe(disk), nil)
	work, err := n.askForWork(ctx, "", tool.Unauthenticated, tool.Refused)
	if err != nil {
		return err
	}
	// Two loops for one node would each take the other's runs for strays.
	n.common.Project = work.Project
	key := [2]string{work.Project, n.common.Node}
	if other, taken := n.serving.LoadOrStore(key, file); taken {
		return tool.Errorf(tool.Conflict, "%s holds the same node of the same project", other)
	}
	defer n.serving.Delete(key)
	folders, err := runstate.All(n.root)
	if err != nil {
		return err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var background sync.WaitGroup
	defer background.Wait()
	l := newLoop(n, &background, work, folders)
	l.disk, l.sweeper.due = disk, true
	background.Go(func() { cancel(n.followWork(ctx, work.Digest, l)) })
	background.Go(func() {
		for look := time.Tick(diskLook); ; {
			select {
			case <-look:
				if n.sign.outdated(n.root) {
					l.tell(ctx, func() {}) // The loop surveys the machine after each event.
				}
			case <-s.rung:
				l.tell(ctx, func() { l.sweeper.due = true })
			case <-ctx.Done():
				return
			}
		}
	})
	l.run(ctx)
	return context.Cause(ctx)
}

// whose reports whether a run on this machine was given to this login, or to another. It is neither if
// no watcher has been started for it.
func (n *login) whose(folder runstate.Folder) (own, foreign bool) {
	last, err := folder.Assignment().Load()
	if err != nil || last.Run == "" {
		return false, false
	}
	own = last.Project == n.common.Project && last.Node == n.common.Node
	return own, !own
}

func (n *login) askForWork(ctx context.Context, seen string, final ...tool.Kind) (protocol.Work, error) {
	return retry.Do(ctx, n.log, "ask for work", func() (protocol.Work, error) {
		for {
			poll, interrupt := context.WithCancel(ctx)
			work, err := n.server.Work(poll, n.sign.request(n.Clone(), seen, interrupt))
			news := err != nil && poll.Err() != nil && ctx.Err() == nil
			if interrupt(); !news {
				return work, err
			}
		}
	}, final...)
}

// followWork hands the loop each new list, for as long as it is of the loop's project.
func (n *login) followWork(ctx context.Context, seen string, l *loop) error {
	for {
		asked := time.Now()
		work, err := n.askForWork(ctx, seen)
		if err != nil {
			return err
		}
		if work.Project != n.common.Project {
			return tool.Errorf(tool.Conflict, "its server now serves another project")
		}
		if work.Digest == seen {
			// A server that is closing answers at once.
			_ = retry.Sleep(ctx, 100*time.Millisecond-time.Since(asked))
		}
		seen = work.Digest
		l.tell(ctx, func() { l.work, l.heard = work, time.Now() })
	}
}
