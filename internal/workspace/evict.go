package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"ocx/internal/root"
	"ocx/internal/sandbox/beneath"
)

// sizeOf returns the disk space taken by what can be reached under path, following no link.
func sizeOf(path string) (size int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error { // it never fails
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Sys().(*syscall.Stat_t).Blocks * 512
			}
		}
		return nil
	})
	return size
}

// touchCache marks a cache as used now. The time of its lock is its place in the order of eviction.
func touchCache(lock *os.File) {
	_ = os.Chtimes(lock.Name(), time.Time{}, time.Now()) // at worst it is evicted early
}

// EvictCaches deletes caches that are not lasting and that no run holds, least recently used first, until
// all take no more than limit and at least spare bytes have been freed. It returns what they take then.
func EvictCaches(dir root.Dir, limit, spare int64) (used int64, err error) {
	type found struct {
		dir  string
		size int64
		used time.Time
	}
	var caches []found
	base := filepath.Join(dir.Caches(), keptCaches)
	locks, err := fs.Glob(os.DirFS(base), "*/*/*/lock")
	used = sizeOf(filepath.Join(dir.Caches(), copiedCaches))
	for _, lock := range locks {
		path := filepath.Join(base, filepath.Dir(lock))
		info, statErr := os.Stat(filepath.Join(base, lock))
		if size := sizeOf(filepath.Join(path, cacheFiles)) + sizeOf(filepath.Join(path, evicted)); statErr == nil && size > 0 {
			used += size
			if _, err := os.Lstat(filepath.Join(path, lastingMark)); errors.Is(err, fs.ErrNotExist) {
				caches = append(caches, found{path, size, info.ModTime()})
			}
		}
	}
	slices.SortFunc(caches, func(a, b found) int { return a.used.Compare(b.used) })
	limit = min(limit, used-spare)
	for _, c := range caches {
		if used <= limit {
			break
		}
		if evictErr := evict(c.dir); evictErr == nil {
			used -= c.size
		} else if !errors.Is(evictErr, root.ErrLocked) {
			err = errors.Join(err, evictErr)
		}
	}
	return used, err
}

// evicted is what a cache's files are called while they are deleted, so that no run gets half of them.
const evicted = "evicted"

// evict leaves the lock's file where it is, since a run may be waiting on it.
func evict(dir string) error {
	if err := beneath.RemoveAll(dir, evicted); err != nil {
		return err
	}
	lock, err := root.TryLock(filepath.Join(dir, "lock"), root.Exclusive)
	if err != nil {
		return err
	}
	err = os.Rename(filepath.Join(dir, cacheFiles), filepath.Join(dir, evicted))
	lock.Close()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return beneath.RemoveAll(dir, evicted)
}
