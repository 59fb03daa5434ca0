// Package workspace makes the folder in which a run works, says what the run's sandbox shows, and
// removes the folder once its work is saved.
//
// Whatever lies in a workspace may have been put there by the run. So the node never follows a link
// in one, opens only regular files, and lets Fossil near one only inside a sandbox.
//
// A [runstate.Workspace] records each finished step, so a resumed run goes on where it was. A folder
// is removed only if its run made it, no other run's workspace overlaps it, and nothing in it is
// found unsaved. Any doubt keeps it.
package workspace

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"ocx/internal/client"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox"
	"ocx/internal/sandbox/beneath"
)

// A Site is the node, as one run's workspace needs it.
type Site struct {
	runstate.Assignment
	Root   root.Dir
	Folder runstate.Folder
	Client *client.Client // signed in as the node
	Log    *slog.Logger

	// Waiting is told what the building of the workspace waits for, and "" when it goes on.
	Waiting func(what string)

	// Isolated says that this process is pid 1 of a namespace, so that nothing it starts outlives it.
	Isolated bool
}

// OpenBox opens a sandbox, and sees to it that the daemon can empty it if this process dies.
func (s Site) OpenBox(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, error) {
	spec.HostUID = s.Settings.HostUID
	box, err := sandbox.Open(ctx, spec)
	if err != nil || s.Isolated {
		return box, err
	}
	if err := s.Folder.Init().Jot(box.Identity()); err != nil {
		_ = box.Close(0) // nothing has been started in it
		return nil, err
	}
	return box, nil
}

// owner returns who a workspace's files must belong to, for its run to write them.
func (s Site) owner(record runstate.Workspace) beneath.Owner {
	if os.Geteuid() != 0 || record.Unconfined {
		return beneath.Owner{}
	}
	return beneath.Owner{UID: s.Settings.HostUID, GID: s.Settings.HostUID}
}

// within reports whether path is dir or lies under it. Both are clean and absolute.
func within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// resolved returns path without links, as far as it exists.
func resolved(path string) string {
	if plain, err := filepath.EvalSymlinks(path); err == nil {
		return plain
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}

// linkFree reports whether the way from dir to path, which lies within it, holds no link.
func linkFree(dir, path string) bool {
	return resolved(path) == filepath.Join(resolved(dir), path[len(dir):])
}
