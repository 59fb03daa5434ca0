package root

import (
	"math"
	"slices"

	"golang.org/x/sys/unix"
)

// A disk is the file system that holds a folder.
type disk struct {
	size, free int64 // in bytes
	fewInodes  bool  // it has room for few more files, however small
}

// keptInodes is how many files a disk must have room for: more than an install makes between two looks.
const keptInodes = 16 << 10

// diskOf takes a disk that cannot be measured to be endless.
func diskOf(folder string) disk {
	var stat unix.Statfs_t
	if unix.Statfs(folder, &stat) != nil || stat.Blocks == 0 {
		return disk{size: 0, free: math.MaxInt64}
	}
	block := int64(stat.Bsize) //nolint:unconvert // The types differ between systems.
	return disk{
		size:      int64(stat.Blocks) * block,                 //nolint:gosec // No disk is that large.
		free:      int64(stat.Bavail) * block,                 //nolint:gosec // Likewise.
		fewInodes: stat.Ffree < min(keptInodes, stat.Files/8), // Never, on a file system that counts none.
	}
}

// reserve returns the size of a whole [Reserve] on the disk.
func (d disk) reserve() int64 { return min(maxReserve, d.size/reserveShare) }

// full counts what a reserve holds as free.
func (d disk) full(held int64) bool { return d.fewInodes || d.free < fullBelow*d.reserve()-held }

// runDisks returns the disks that runs write to. They are usually all the same.
func (d Dir) runDisks() []disk {
	return []disk{diskOf(d.Runs()), diskOf(d.Workspaces()), diskOf(d.Clones()), diskOf(d.Caches())}
}

// Free returns the space left on the fullest disk that runs write to.
func (d Dir) Free() int64 { return d.Room().Free }

// Full reports whether a disk that runs write to is so full that what is left must be kept for OCX itself.
func (d Dir) Full() bool { return d.Room().Full }

// FewInodes reports whether such a disk is full by its number of files.
func (d Dir) FewInodes() bool {
	return slices.ContainsFunc(d.runDisks(), func(disk disk) bool { return disk.fewInodes })
}

// Exhausted reports whether a disk that runs write to is so full that writes may fail.
func (d Dir) Exhausted() bool { return d.Free() < scant }
