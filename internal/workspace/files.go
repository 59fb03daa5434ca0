package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/sandbox/beneath"
)

// maxWriters bounds the files that are in memory at once.
const maxWriters = 4

// files writes a check-in's files. With replace, they take the place of any that are there.
func (w *Workspace) files(ctx context.Context, into string, step protocol.Step, replace bool) error {
	path, lock, err := w.nodeClone(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	repo, err := fossil.Open(path)
	if err != nil {
		return err
	}
	defer repo.Close()
	files, err := w.listFiles(ctx, repo, step)
	if err != nil {
		return err
	}
	if err := w.makeFolder(into); err != nil {
		return err
	}
	tree, owner := filepath.Join(w.record.Path, into), w.owner(w.record)
	write := func(file artifact.File) error {
		content, err := repo.Content(ctx, file.Hash)
		if err == nil {
			err = writeFile(tree, file, content, owner)
		}
		if replace && errors.Is(err, fs.ErrExist) {
			err = cmp.Or(beneath.RemoveAll(tree, file.Name), writeFile(tree, file, content, owner))
		}
		return err
	}
	var writers sync.WaitGroup
	failures := make([]error, min(maxWriters, runtime.GOMAXPROCS(0)))
	for n := range failures {
		writers.Go(func() {
			for _, file := range files[n*len(files)/len(failures) : (n+1)*len(files)/len(failures)] {
				if failures[n] = write(file); failures[n] != nil {
					return
				}
			}
		})
	}
	writers.Wait()
	return cmp.Or(failures...)
}

func writeFile(tree string, file artifact.File, content []byte, owner beneath.Owner) error {
	switch file.Perm {
	case "l":
		return beneath.Symlink(tree, file.Name, string(content), owner)
	case "x":
		return beneath.WriteFile(tree, file.Name, content, 0o755, owner)
	}
	return beneath.WriteFile(tree, file.Name, content, 0o644, owner)
}

// listFiles returns what a files step writes: its check-in's files, with trunk's for those in from_trunk.
func (w *Workspace) listFiles(ctx context.Context, repo *fossil.Repo, step protocol.Step) ([]artifact.File, error) {
	own, err := repo.Files(ctx, w.checkin(step))
	if err != nil || len(step.FromTrunk) == 0 {
		return own, err
	}
	trunks, err := repo.Files(ctx, w.grant.Trunk)
	return slices.Concat(
		slices.DeleteFunc(own, func(f artifact.File) bool { return step.TakesFromTrunk(f.Name) }),
		slices.DeleteFunc(trunks, func(f artifact.File) bool { return !step.TakesFromTrunk(f.Name) }),
	), err
}
