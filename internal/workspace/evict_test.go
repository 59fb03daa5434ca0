package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"ocx/internal/root"
)

func TestEvictCaches(t *testing.T) {
	dir, names := root.Dir(t.TempDir()), []string{"lasting", "held", "old", "newer", "newest"}
	path := func(name string, rest ...string) string {
		return filepath.Join(dir.Caches(), keptCaches, "project", "owner", name, filepath.Join(rest...))
	}
	for i, name := range names {
		if err := errors.Join(root.WriteFile(path(name, cacheFiles, "f"), make([]byte, 1<<16)), root.WriteFile(path(name, "lock"), nil),
			os.Chtimes(path(name, "lock"), time.Time{}, time.Unix(int64(1e9+i), 0))); err != nil {
			t.Fatal(err)
		}
	}
	lock, err := root.TryLock(path("held", "lock"), root.Shared)
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if err := root.WriteFile(path("lasting", lastingMark), nil); err != nil {
		t.Fatal(err)
	}
	each := sizeOf(path("old", cacheFiles))
	for _, c := range []struct {
		limit, spare int64
		left         string
	}{{5 * each, 0, "lasting held old newer newest "}, {4 * each, 0, "lasting held newer newest "}, {4 * each, 1, "lasting held newest "}, {0, 0, "lasting held "}} {
		used, err := EvictCaches(dir, c.limit, c.spare)
		left, size := "", int64(0)
		for _, name := range names {
			if sizeOf(path(name, cacheFiles)) > 0 {
				left, size = left+name+" ", size+each
			}
		}
		if err != nil || left != c.left || used != size {
			t.Errorf("with %+v, %q are left, in %d bytes: %v", c, left, used, err)
		}
	}
}
