package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox/beneath"
)

// place returns the path that a directory step names. Only a path that is written from / may lie
// outside $$root$$, and none may show the rest of the OCX root.
func place(dir root.Dir, at string, values protocol.Values) (string, error) {
	path := absolute(dir.Workspaces(), values.Fill(at))
	switch {
	case within(dir.Workspaces(), path) && path != dir.Workspaces():
		return path, nil
	case !strings.HasPrefix(at, "/"):
		return "", fmt.Errorf("%s is not a folder under $$root$$; write at like $$root$$/$$run$$", path)
	case within(resolved(string(dir)), resolved(path)) || within(resolved(path), resolved(string(dir))):
		return "", fmt.Errorf("%s overlaps the node's own files in %s; write at like $$root$$/$$run$$", path, dir)
	}
	return path, nil
}

// lockFolders keeps one run from entering a folder while another decides to remove it.
func lockFolders(ctx context.Context, dir root.Dir) (*os.File, error) {
	return root.Lock(ctx, filepath.Join(dir.Runs(), "workspaces.lock"), root.Exclusive)
}

// enter makes the folder, unless it is there.
func (w *Workspace) enter(ctx context.Context) error {
	lock, err := lockFolders(ctx, w.Root)
	if err != nil {
		return err
	}
	defer lock.Close()

	path := w.record.Path
	base := filepath.Dir(path)
	if within(w.Root.Workspaces(), path) {
		base = w.Root.Workspaces() // below it, another run may have left links
	} else if err := os.MkdirAll(base, 0o700); err != nil {
		return err
	}
	name, err := filepath.Rel(base, path)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		// Whatever an earlier attempt put there is gone.
		w.record.Made, w.record.Steps, w.record.Clone, w.record.Checkout = true, 0, "", ""
	}
	w.record.Steps = max(w.record.Steps, 1)
	w.record.Kept = "" // A run that was moved to another machine can come back.
	if err := w.Folder.Workspace().Jot(w.record); err != nil {
		return err
	}
	if parent := filepath.Dir(name); parent != "." {
		if err := beneath.MkdirAll(base, parent, beneath.Owner{}); err != nil {
			return err
		}
	}
	return beneath.MkdirAll(base, name, w.owner(w.record))
}

// asideName is what a workspace is called while it is deleted, which is slow and leaves the lock free.
// The name is fixed, so that a removal which was cut short is finished by the next.
func asideName(folder runstate.Folder) string { return ".removing-" + folder.Run() }

// Size returns the disk space that a run's workspace takes, with whatever a removal has left of it.
func Size(folder runstate.Folder, record runstate.Workspace) int64 {
	return sizeOf(record.Path) + sizeOf(filepath.Join(filepath.Dir(record.Path), asideName(folder)))
}

// Remove deletes a run's workspace, whatever it holds, unless another run's overlaps it.
func Remove(ctx context.Context, dir root.Dir, folder runstate.Folder, record runstate.Workspace) error {
	parent, aside := filepath.Dir(record.Path), asideName(folder)
	if within(dir.Workspaces(), parent) && !linkFree(dir.Workspaces(), parent) {
		return fmt.Errorf("%s lies behind a symbolic link", record.Path)
	}
	if err := setAside(ctx, dir, folder, record, filepath.Join(parent, aside)); err != nil {
		return err
	}
	if err := beneath.RemoveAll(parent, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot delete what is left of it, in %s: %w", filepath.Join(parent, aside), err)
	}
	return folder.Workspace().Remove()
}

func setAside(ctx context.Context, dir root.Dir, folder runstate.Folder, record runstate.Workspace, aside string) error {
	lock, err := lockFolders(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := Removable(dir, folder, record); err != nil {
		return err
	}
	if err := os.Rename(record.Path, aside); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Removable returns why [Remove] would refuse, or nil.
func Removable(dir root.Dir, folder runstate.Folder, record runstate.Workspace) error {
	if !record.Made {
		return errors.New("the folder was there before the run")
	}
	folders, err := runstate.All(dir)
	if err != nil {
		return err
	}
	for _, other := range folders {
		theirs, err := other.Workspace().Load()
		if err != nil {
			return err
		}
		// A workspace may go from inside another that is merely kept.
		if other != folder && theirs.Path != "" && (within(record.Path, theirs.Path) && theirs.Path != record.Path ||
			within(theirs.Path, record.Path) && theirs.Kept == "") {
			return fmt.Errorf("run %s uses it too", protocol.Short(other.Run()))
		}
	}
	return nil
}

// Finish lets go of the workspace of a run that is over, once nothing of its sandbox is left. It
// returns what to say of it in the `ended`.
func (s Site) Finish(ctx context.Context) string {
	s.dropCopies()
	if s.Root.Exhausted() {
		s.Root.Reserve().Spend(ctx) // Looking at the workspace writes, and so does noting that it is kept.
	}
	record, err := s.Folder.Workspace().Load()
	if err != nil {
		return "kept: " + err.Error()
	}
	if record.Path == "" {
		return ""
	}
	_, err = os.Lstat(record.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		record.Made, err = true, nil
	case !record.RemoveSaved:
		err = errors.New(`its directory step has no "remove_on": "saved"`)
	case record.Made:
		err = s.Unsaved(ctx, record)
	}
	if err == nil {
		if err = Remove(ctx, s.Root, s.Folder, record); err == nil {
			return protocol.Removed
		}
	}
	record.Kept = err.Error()
	switch {
	case ctx.Err() != nil:
		err = nil // the daemon has it looked at again
	case record.Made:
		err = s.Folder.Workspace().Save(record)
	default:
		err = s.Folder.Workspace().Remove()
	}
	if err != nil {
		s.Log.Error("cannot record what became of the workspace", "why", err)
	}
	return fmt.Sprintf("kept %s: %s", record.Path, record.Kept)
}
