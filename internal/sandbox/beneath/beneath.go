// Package beneath handles files in a folder that untrusted code could have
// written, where any name may be a link to elsewhere, a FIFO, or a sparse
// terabyte.
//
// Each function takes a trusted folder, dir, and an untrusted name relative to
// it. The name is walked one element at a time from an open descriptor, and no
// link in it is followed, not even one that stays inside. So the guarantees
// hold while the other side is still running and swapping names.
package beneath

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// The refusals, each of which comes wrapped in an [fs.PathError].
var (
	ErrOutside    = errors.New("the name must be a relative path that stays inside its folder")
	ErrLink       = errors.New("it is, or lies behind, a symbolic link")
	ErrNotRegular = errors.New("not a regular file")
	ErrTooLarge   = errors.New("file too large")
)

// Open opens a regular file of at most limit bytes for reading. The file can
// still grow afterwards, so bound what is read from it.
func Open(dir, name string, limit int64) (*os.File, error) {
	var file *os.File
	err := at("open", dir, name, nil, func(parent int, base string) error {
		// Look before opening, since merely opening a device can act on it.
		var stat unix.Stat_t
		if err := unix.Fstatat(parent, base, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return err
		}
		if err := readable(&stat, limit); err != nil {
			return err
		}
		fd, err := openAt(parent, base, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
		if err != nil {
			return err
		}
		if err = unix.Fstat(fd, &stat); err == nil {
			err = readable(&stat, limit)
		}
		if err != nil {
			unix.Close(fd)
			return err
		}
		file = os.NewFile(uintptr(fd), filepath.Join(dir, name))
		return nil
	})
	return file, err
}

// ReadFile returns the content of a regular file of at most limit bytes.
func ReadFile(dir, name string, limit int64) ([]byte, error) {
	file, err := Open(dir, name, limit)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

func readable(stat *unix.Stat_t, limit int64) error {
	switch kind := stat.Mode & unix.S_IFMT; {
	case kind == unix.S_IFLNK:
		return ErrLink
	case kind != unix.S_IFREG:
		return ErrNotRegular
	case stat.Size > limit:
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, stat.Size, limit)
	}
	return nil
}

// at calls do with the open folder that holds name, and name's last element.
// Missing folders on the way are made for creator, unless that is nil.
func at(op, dir, name string, creator *Owner, do func(parent int, base string) error) (err error) {
	defer func() {
		if err != nil {
			err = &fs.PathError{Op: op, Path: dir + "/" + name, Err: err}
		}
	}()
	if !filepath.IsLocal(name) {
		return ErrOutside
	}
	parent, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { unix.Close(parent) }()
	elements := strings.Split(filepath.Clean(name), "/")
	for _, element := range elements[:len(elements)-1] {
		next, err := enter(parent, element, creator)
		if err != nil {
			return err
		}
		unix.Close(parent)
		parent = next
	}
	return do(parent, elements[len(elements)-1])
}

// enter opens a folder, making it for creator if it is missing and that is not nil.
func enter(parent int, name string, creator *Owner) (int, error) {
	fd, err := openAt(parent, name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if creator == nil || !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	if err = unix.Mkdirat(parent, name, 0o755); err == nil {
		err = creator.take(parent, name)
	}
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return -1, err
	}
	return enter(parent, name, nil)
}

func openAt(parent int, name string, flags int, perm fs.FileMode) (int, error) {
	fd, err := unix.Openat(parent, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, uint32(perm.Perm()))
	if (errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR)) && is(parent, name, unix.S_IFLNK) {
		return -1, ErrLink
	}
	return fd, err
}

// is reports whether name itself is a file of the given S_IF kind.
func is(parent int, name string, kind int) bool {
	var stat unix.Stat_t
	return unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && int(stat.Mode&unix.S_IFMT) == kind
}
