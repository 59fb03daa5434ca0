package beneath

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// maxDepth bounds the folders held open at once. Deeper ones are moved to the
// top of the tree and removed from there.
const maxDepth = 64

// RemoveAll removes name and all in it, however deep and whatever its modes. A
// link is removed, never followed. A missing name is no error.
func RemoveAll(dir, name string) error {
	err := at("remove", dir, name, nil, func(parent int, base string) error {
		if base == "." {
			return ErrOutside
		}
		return remove(parent, base, -1, 0)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// remove removes name, which lies depth folders below the open folder top.
func remove(parent int, name string, top, depth int) error {
	if !is(parent, name, unix.S_IFDIR) {
		return unix.Unlinkat(parent, name, 0)
	}
	fd, err := openAt(parent, name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if errors.Is(err, unix.EACCES) {
		// Only an ordinary user gets here, for a folder of its own that it may not read.
		if err := unix.Fchmodat(parent, name, 0o700, 0); err != nil {
			return err
		}
		fd, err = openAt(parent, name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	}
	if err != nil {
		return err
	}
	folder := os.NewFile(uintptr(fd), name)
	defer folder.Close()
	_ = folder.Chmod(0o700) // if this was needed and failed, so does what follows
	switch depth {
	case 0:
		top = fd
	case maxDepth:
		return unix.Renameat(parent, name, top, rand.Text())
	}
	for {
		names, err := folder.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
		}
		if err != nil {
			return err
		}
		for _, entry := range names {
			if err := remove(fd, entry, top, depth+1); err != nil && !errors.Is(err, unix.ENOENT) {
				return err
			}
		}
		// Removing entries may reorder the rest.
		if _, err := folder.Seek(0, io.SeekStart); err != nil {
			return err
		}
	}
}
