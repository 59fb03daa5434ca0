package root

import (
	"math"

	"golang.org/x/sys/unix"
)

// Free returns the space left on the fullest disk that runs write to.
func (d Dir) Free() int64 {
	least := int64(math.MaxInt64)
	for _, path := range []string{d.Runs(), d.Workspaces(), d.Clones(), d.Caches()} {
		var disk unix.Statfs_t
		if unix.Statfs(path, &disk) == nil && disk.Blocks > 0 {
			least = min(least, int64(disk.Bavail)*int64(disk.Bsize)) //nolint:unconvert,gosec // The types differ between systems.
		}
	}
	return least
}
