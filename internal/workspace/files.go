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

// files carries out a files step. With replace, its files take the place of any that are there.
func (w *Workspace) files(ctx context.Context, into string, step protocol.Step, replace bool) error {
	return w.fill(ctx, into, step, func(to filler, files []artifact.File) error {
		to.replace = replace
		return to.write(ctx, files)
	})
}

// A filler writes files from the node's clone into a tree.
type filler struct {
	repo    *fossil.Repo
	tree    string
	owner   beneath.Owner
	replace bool
}

// fill makes a step's folder, and calls write with a filler for it and the files that belong there.
func (w *Workspace) fill(ctx context.Context, into string, step protocol.Step, write func(filler, []artifact.File) error) error {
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
	to := filler{repo: repo, tree: filepath.Join(w.record.Path, into), owner: w.owner(w.record)}
	if err := beneath.MkdirAll(w.record.Path, into, to.owner); err != nil {
		return err
	}
	return write(to, files)
}

// write shares the files out among the processors.
func (f filler) write(ctx context.Context, files []artifact.File) error {
	var writers sync.WaitGroup
	failures := make([]error, min(maxWriters, runtime.GOMAXPROCS(0), len(files)))
	for n := range failures {
		share := files[n*len(files)/len(failures) : (n+1)*len(files)/len(failures)]
		writers.Go(func() { failures[n] = f.writeInTurn(ctx, share) })
	}
	writers.Wait()
	return cmp.Or(failures...)
}

func (f filler) writeInTurn(ctx context.Context, files []artifact.File) error {
	hashes := make([]string, len(files))
	for i, file := range files {
		hashes[i] = file.Hash
	}
	to := &beneath.Writer{Dir: f.tree, Owner: f.owner}
	defer to.Close()
	return f.repo.Contents(ctx, hashes, func(i int, content []byte) error {
		err := create(to, files[i], content)
		if f.replace && errors.Is(err, fs.ErrExist) {
			err = cmp.Or(beneath.RemoveAll(f.tree, files[i].Name), create(to, files[i], content))
		}
		return err
	})
}

func create(to *beneath.Writer, file artifact.File, content []byte) error {
	switch file.Perm {
	case "l":
		return beneath.Symlink(to.Dir, file.Name, string(content), to.Owner)
	case "x":
		return to.WriteFile(file.Name, content, 0o755)
	}
	return to.WriteFile(file.Name, content, 0o644)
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
