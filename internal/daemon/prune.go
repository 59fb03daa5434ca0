package daemon

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ocx/internal/runstate"
)

const (
	// keepRuns is how many finished runs keep their logs.
	keepRuns = 300
	// pruneEvery is how many runs finish between two prunings.
	pruneEvery = 25
)

// prune deletes the files of all but the newest finished runs. Of one whose workspace is still here,
// it deletes only the logs.
func (d *Daemon) prune(open func(run string) bool) {
	folders, err := runstate.All(d.root)
	folders = slices.DeleteFunc(folders, func(f runstate.Folder) bool { return open(f.Run()) })
	ended := map[runstate.Folder]time.Time{}
	for _, folder := range folders {
		if info, err := os.Stat(string(folder.Claim())); err == nil {
			ended[folder] = info.ModTime()
		} else {
			ended[folder] = time.Now() // marked by hand, and not yet offered
		}
	}
	slices.SortFunc(folders, func(a, b runstate.Folder) int { return ended[b].Compare(ended[a]) })
	for _, folder := range folders[min(len(folders), keepRuns):] {
		if folder.Workspace().Exists() {
			err = errors.Join(err, folder.Stdout().Remove(), folder.Stderr().Remove())
		} else {
			err = errors.Join(err, runstate.Forget(d.root, folder))
		}
	}
	if err != nil {
		d.log.Warn("cannot delete the files of old runs", "why", err)
	}
}

// pruneReleases deletes the copies of OCX that no live watcher uses.
func (d *Daemon) pruneReleases(folders []runstate.Folder) {
	used := map[string]bool{d.common.Release: true}
	for _, folder := range folders {
		watcher, err := folder.LiveWatcher()
		if watcher == nil && err == nil && !folder.Job().Exists() {
			continue
		}
		if watcher != nil {
			watcher.Close()
		}
		assignment, err := folder.Assignment().Load()
		if err != nil {
			return
		}
		used[assignment.Release] = true
	}
	entries, _ := os.ReadDir(d.root.Releases()) // what cannot be listed cannot be deleted
	for _, entry := range entries {
		path := filepath.Join(d.root.Releases(), entry.Name())
		if used[path] || !strings.HasPrefix(entry.Name(), runstate.ReleasePrefix) {
			continue
		}
		if err := os.RemoveAll(path); err != nil {
			d.log.Warn("cannot delete an old copy of OCX", "why", err)
		}
	}
}
