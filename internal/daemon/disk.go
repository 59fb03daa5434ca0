package daemon

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/runstate"
	"ocx/internal/workspace"
)

// After a sweep of the disk, the next waits restFactor times as long as it took, and at least leastRest.
const (
	restFactor = 50
	leastRest  = time.Second
)

// A sweeper is the loop's state of measuring the disk. Only news makes a sweep due, so an idle node walks no folder.
type sweeper struct {
	due, busy bool
	last      time.Time // when the last one ended
	next      time.Time // before which no other starts
}

// sweep starts a sweep in the background, if one is due.
func (l *loop) sweep(ctx context.Context) {
	if !l.sweeper.due || l.sweeper.busy || l.before(l.sweeper.next) {
		return
	}
	l.sweeper.due, l.sweeper.busy = false, true
	disk := l.machine.Disk
	l.background.Go(func() {
		began := time.Now()
		var logsErr, cachesErr error
		disk.Logs.Used, logsErr = l.trimLogs(disk.Logs.Cap)
		disk.Caches.Used, cachesErr = workspace.EvictCaches(l.root, disk.Caches.Cap, disk.MinFree-l.root.Free())
		disk.Workspaces.Used = l.keptSize()
		if err := errors.Join(logsErr, cachesErr); err != nil {
			l.log.Warn("cannot keep the disk within its caps", "why", err)
		}
		rest := max(leastRest, restFactor*time.Since(began))
		l.tell(ctx, func() {
			l.disk, l.sweeper.busy, l.sweeper.last, l.sweeper.next = disk, false, time.Now(), time.Now().Add(rest)
		})
	})
}

// firstDisk measures only what decides whether the node may take a run.
func (d *Daemon) firstDisk() protocol.Disk {
	s := d.common.Settings
	return protocol.Disk{
		MinFree: int64(s.MinFree), Logs: protocol.Use{Cap: int64(s.Logs)}, Caches: protocol.Use{Cap: int64(s.Caches)},
		Workspaces: protocol.Use{Used: d.keptSize(), Cap: int64(s.KeptWorkspaces)},
	}
}

// keptSize adds up the workspaces of runs that are over. Only a person removes those.
func (d *Daemon) keptSize() (size int64) {
	folders, _ := runstate.All(d.root) // what cannot be read cannot be counted
	for _, folder := range folders {
		if space, _ := folder.Workspace().Load(); space.Kept != "" {
			size += workspace.Size(folder, space)
		}
	}
	return size
}

// trimLogs deletes the output of finished runs, oldest first, until all output takes no more than
// limit. It returns what it takes then.
func (d *Daemon) trimLogs(limit int64) (used int64, err error) {
	folders, err := runstate.All(d.root)
	sizes, ended := map[runstate.Folder]int64{}, map[runstate.Folder]time.Time{}
	for _, folder := range folders {
		sizes[folder] = folder.Stdout().Size() + folder.Stderr().Size()
		used += sizes[folder]
	}
	if used <= limit {
		return used, err
	}
	folders = slices.DeleteFunc(folders, func(f runstate.Folder) bool {
		claim, _ := f.Claim().Load()
		space, spaceErr := f.Workspace().Load()
		info, statErr := os.Stat(string(f.Claim()))
		if statErr != nil || spaceErr != nil || !claim.Concluded || space.Open() || !f.Outbox().Empty() { // the server may yet need its log
			return true
		}
		ended[f] = info.ModTime()
		return false
	})
	slices.SortFunc(folders, func(a, b runstate.Folder) int { return ended[a].Compare(ended[b]) })
	for _, folder := range folders {
		if used > limit {
			err, used = errors.Join(err, folder.Stdout().Remove(), folder.Stderr().Remove()), used-sizes[folder]
		}
	}
	return used, err
}
