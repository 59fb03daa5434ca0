package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox"
	"ocx/internal/sandbox/beneath"
)

// Under the root's folder of caches, each is keptCaches/PROJECT/OWNER/NAME/files with its lock beside
// it, and a run's copy is copiedCaches/RUN/NAME/files. A sandbox is shown only files, as a mount, so
// no run can swap anything on the way to it.
const (
	keptCaches   = "kept-1"
	copiedCaches = "copies-1"
	cacheFiles   = "files"
	lastingMark  = "lasting" // an empty file beside the lock
)

// CachesOf returns the folder that holds all of one owner's caches.
func CachesOf(dir root.Dir, o protocol.CacheOwner) string {
	whose := sha256.Sum256([]byte(o.Node + "\x00" + o.Key + "\x00" + o.User))
	return filepath.Join(dir.Caches(), keptCaches, o.Project, fmt.Sprintf("%x", whose[:16]))
}

// A cache is the folder of a cache step, which this attempt holds.
type cache struct {
	sandbox.Bind
	lock *os.File // nil for a copy
}

// takeCaches takes the folder of each cache step, for all the attempt's sandboxes. It goes by name, so
// that two runs never wait for each other.
func (w *Workspace) takeCaches(ctx context.Context) error {
	w.ReleaseCaches()
	steps := slices.DeleteFunc(slices.Clone(w.grant.Run.Workspace), func(s protocol.Step) bool { return s.Step != protocol.StepCache })
	slices.SortFunc(steps, func(a, b protocol.Step) int { return cmp.Compare(a.Name, b.Name) })
	for i, step := range steps {
		if i > 0 && step.Name == steps[i-1].Name {
			return fmt.Errorf("two cache steps are named %s; give each a name of its own", step.Name)
		}
		if err := w.takeCache(ctx, step); err != nil {
			return fmt.Errorf("the cache %s: %w", step.Name, err)
		}
	}
	return nil
}

func (w *Workspace) takeCache(ctx context.Context, step protocol.Step) error {
	switch g := w.grant; {
	case g.Run.Sandbox == nil:
		return errors.New(`only a sandbox can show it; add "sandbox": {}`)
	case !runstate.IsHash(g.Project) || !protocol.IsName(step.Name) || g.CacheKey == "":
		return errors.New("the server did not say whose it is; upgrade the server's OCX")
	}
	owner := protocol.CacheOwner{Project: w.grant.Project, Node: w.grant.Node, Key: w.grant.CacheKey, User: w.grant.Run.Process.User}
	dir := filepath.Join(CachesOf(w.Root, owner), step.Name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if step.Lasting {
		if err := os.WriteFile(filepath.Join(dir, lastingMark), nil, 0o600); err != nil {
			return err
		}
	}
	lock, err := w.lockCache(ctx, filepath.Join(dir, "lock"), step)
	if err != nil {
		return err
	}
	touchCache(lock)
	c := cache{sandbox.Bind{Source: filepath.Join(dir, cacheFiles), Target: absolute(w.record.SeenAt, w.Values.Fill(step.At))}, lock}
	if err = beneath.MkdirAll(dir, cacheFiles, w.owner(w.record)); err == nil {
		err = os.Chmod(c.Source, 0o755) // an earlier run may have shut it
	}
	if w.grant.ThrowawayCaches {
		defer lock.Close()
		if c.lock = nil; err == nil {
			c.Source, err = w.copyCache(ctx, c.Source, step.Name)
		}
	}
	w.caches = append(w.caches, c)
	return err
}

// lockCache waits for as long as the run may last, and has status say so.
func (w *Workspace) lockCache(ctx context.Context, path string, step protocol.Step) (*os.File, error) {
	mode := root.Exclusive
	if step.Shared || w.grant.ThrowawayCaches {
		mode = root.Shared
	}
	if lock, err := root.TryLock(path, mode); !errors.Is(err, root.ErrLocked) {
		return lock, err
	}
	w.Waiting("waiting for the cache " + step.Name + ", which another run holds")
	defer w.Waiting("")
	return root.Lock(ctx, path, mode)
}

// copyCache returns the run's own copy of a cache. A resumed run goes on with the one that it had.
func (w *Workspace) copyCache(ctx context.Context, from, name string) (string, error) {
	dir := filepath.Join(w.Root.Caches(), copiedCaches, w.Folder.Run(), name)
	done := filepath.Join(dir, cacheFiles)
	if _, err := os.Lstat(done); err == nil {
		return done, nil
	}
	const draft = "draft"
	if err := errors.Join(os.MkdirAll(dir, 0o700), beneath.RemoveAll(dir, draft)); err != nil {
		return "", err
	}
	source, err := os.OpenRoot(from)
	if err != nil {
		return "", err
	}
	defer source.Close()
	err = fs.WalkDir(source.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err = cmp.Or(context.Cause(ctx), err); err == nil {
			err = copyEntry(source, name, entry, dir, filepath.Join(draft, name), w.owner(w.record))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // a run that shares the cache has just removed it
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return done, os.Rename(filepath.Join(dir, draft), done)
}

// copyEntry copies a folder, a regular file, or a link as a link, and passes over anything else.
func copyEntry(source *os.Root, name string, entry fs.DirEntry, dir, as string, owner beneath.Owner) error {
	info, err := entry.Info()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return beneath.MkdirAll(dir, as, owner)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := source.Readlink(name)
		if err != nil {
			return err
		}
		return beneath.Symlink(dir, as, target, owner)
	case !info.Mode().IsRegular():
		return nil
	}
	from, err := beneath.Open(source.Name(), name, math.MaxInt64)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := beneath.Create(dir, as, info.Mode().Perm(), owner)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, io.LimitReader(from, info.Size()))
	// Build tools tell by a file's time whether it is stale.
	return errors.Join(err, to.Close(), os.Chtimes(filepath.Join(dir, as), info.ModTime(), info.ModTime()))
}

// bindCaches adds the caches to a sandbox. Nothing may be mounted inside one, where a run that shares
// it could put a link in the way at any moment.
func (w *Workspace) bindCaches(spec *sandbox.Spec) error {
	var places []string
	for _, file := range spec.Files {
		places = append(places, file.At)
	}
	for _, c := range w.caches {
		spec.Binds = append(spec.Binds, c.Bind)
	}
	for _, bind := range spec.Binds {
		places = append(places, cmp.Or(bind.Target, bind.Source))
	}
	for _, c := range w.caches {
		own := slices.Index(places, c.Target)
		for i, place := range places {
			if i != own && within(c.Target, place) {
				return fmt.Errorf("the cache at %s overlaps %s, which the sandbox also shows; give it a folder of its own", c.Target, place)
			}
		}
	}
	return nil
}

// ReleaseCaches lets other runs have the caches. Call it once nothing of the run's sandbox is left.
func (w *Workspace) ReleaseCaches() {
	for _, c := range w.caches {
		if c.lock != nil {
			touchCache(c.lock)
			c.lock.Close()
		}
	}
	w.caches = nil
}

// dropCopies removes the copies of caches that a run was given.
func (s Site) dropCopies() {
	err := beneath.RemoveAll(filepath.Join(s.Root.Caches(), copiedCaches), s.Folder.Run())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Log.Error("cannot remove the run's copies of caches", "why", err)
	}
}
