// Package runstate is what a node keeps on disk: a [Folder] for each run, and the few files that its
// daemon, watchers and tools share. No sandbox is shown any of it but its own /tmp.
//
// These files are all that passes between a daemon and its watchers, so either can die at any
// moment. While a run has a live watcher, only that watcher writes the run's folder; otherwise only
// the daemon does.
//
// Each record is a [File], replaced whole. What must survive a power cut is synced: reports and
// cursors. What only has to survive a killed process is not, which keeps every sync off a run's way
// to its start. That is safe because no program starts before its `started` is on the record: after
// a reboot the server says that the run is running, and it is reported lost, never started again.
package runstate

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/sandbox/proc"
)

// A Folder holds one run's files. Its name is the run's hash.
type Folder string

// For returns a run's folder, which need not exist.
func For(dir root.Dir, run string) Folder { return Folder(filepath.Join(dir.Runs(), run)) }

// IsHash reports whether s is a full hash, and so safe as a file's name.
func IsHash(s string) bool {
	_, err := hex.DecodeString(s)
	return err == nil && (len(s) == 40 || len(s) == 64)
}

// All returns the folders that exist.
func All(dir root.Dir) ([]Folder, error) {
	entries, err := os.ReadDir(dir.Runs())
	var folders []Folder
	for _, entry := range entries {
		if IsHash(entry.Name()) {
			folders = append(folders, For(dir, entry.Name()))
		}
	}
	return folders, unlessMissing(err)
}

// Run returns the run's hash.
func (f Folder) Run() string { return filepath.Base(string(f)) }

// Path returns the path of a file in the folder.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// Exists reports whether the node has any file of the run.
func (f Folder) Exists() bool { return exists(string(f)) }

// Lock takes the lock that keeps a run to one watcher, or fails with [root.ErrLocked].
func (f Folder) Lock() (*os.File, error) { return root.TryLock(f.Path("lock"), root.Exclusive) }

// WatcherLog returns the file that gets the watcher's own messages.
func (f Folder) WatcherLog() string { return f.Path("watcher.log") }

// MarkByHand records that a person started this manual run.
func (f Folder) MarkByHand() error { return root.WriteFile(f.Path("by-hand"), nil) }

// ByHand reports whether [Folder.MarkByHand] was called.
func (f Folder) ByHand() bool { return exists(f.Path("by-hand")) }

// Watcher is the identity of the run's latest watcher.
func (f Folder) Watcher() File[proc.Identity] { return File[proc.Identity](f.Path("watcher.json")) }

// Init is the identity of the latest sandbox of a watcher that has no namespace of its own.
func (f Folder) Init() File[proc.Identity] { return File[proc.Identity](f.Path("init.json")) }

// LiveWatcher returns a handle on the run's watcher, or nil if it has none.
func (f Folder) LiveWatcher() (*proc.Handle, error) {
	id, err := f.Watcher().Load()
	if err != nil || id == (proc.Identity{}) {
		return nil, err
	}
	handle, err := proc.Find(id)
	if errors.Is(err, proc.ErrGone) {
		return nil, nil
	}
	return handle, err
}

// AwaitWatcher waits until the run has no watcher, and reports whether it had one.
func (f Folder) AwaitWatcher(ctx context.Context) (had bool, err error) {
	handle, err := f.LiveWatcher()
	if handle == nil {
		return false, err
	}
	defer handle.Close()
	return true, handle.Wait(ctx)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Assignment is what the run's latest watcher was asked to do.
func (f Folder) Assignment() File[Assignment] { return File[Assignment](f.Path("assignment.json")) }

// Claim is how far the run's latest attempt came.
func (f Folder) Claim() File[Claim] { return File[Claim](f.Path("claim.json")) }

// Ending is how the run's latest attempt ends, from the moment that is known.
func (f Folder) Ending() File[Ending] { return File[Ending](f.Path("ending.json")) }

// Cursor is a session's place in its deliveries.
func (f Folder) Cursor() File[Cursor] { return File[Cursor](f.Path("cursor.json")) }

// Workspace exists for as long as the node answers for the run's workspace.
func (f Folder) Workspace() File[Workspace] { return File[Workspace](f.Path("workspace.json")) }

// Output returns the kept ends of what the claim's attempt printed, for a report of ended.
func (f Folder) Output(claim Claim, ended protocol.Ended) protocol.Output {
	stdout, stderr := claim.Keep.Sizes()
	out := protocol.Output{Stderr: f.Stderr().Tail(claim.StderrFrom, stderr)}
	if claim.Keep.PostsStdout(ended) {
		out.Stdout = f.Stdout().Tail(claim.StdoutFrom, stdout)
	}
	return out
}
