package beneath

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// An Owner is given whatever is created, including folders on the way. The zero
// Owner leaves it the caller's, which is all that an ordinary user may do.
type Owner struct{ UID, GID int }

func (o Owner) take(parent int, name string) error {
	if o == (Owner{}) {
		return nil
	}
	return unix.Fchownat(parent, name, o.UID, o.GID, unix.AT_SYMLINK_NOFOLLOW)
}

// MkdirAll makes a folder and those on the way. Any that exist stay as they are.
func MkdirAll(dir, name string, owner Owner) error {
	return at("mkdir", dir, name, &owner, func(parent int, base string) error {
		fd, err := enter(parent, base, &owner)
		if err != nil {
			return err
		}
		return unix.Close(fd)
	})
}

// Create makes a new file, and the folders on the way, and opens it for
// writing. It fails with [fs.ErrExist] if anything has that name.
func Create(dir, name string, perm fs.FileMode, owner Owner) (*os.File, error) {
	var file *os.File
	err := at("create", dir, name, &owner, func(parent int, base string) (err error) {
		file, err = create(parent, base, filepath.Join(dir, name), perm, owner)
		return err
	})
	return file, err
}

// create makes the file base in an open folder. Its path is for errors.
func create(parent int, base, path string, perm fs.FileMode, owner Owner) (*os.File, error) {
	fd, err := openAt(parent, base, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, perm)
	if err != nil {
		return nil, err
	}
	if owner != (Owner{}) {
		if err := unix.Fchown(fd, owner.UID, owner.GID); err != nil {
			unix.Close(fd)
			return nil, err
		}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// WriteFile makes a new file as [Create] does, holding data.
func WriteFile(dir, name string, data []byte, perm fs.FileMode, owner Owner) error {
	w := Writer{Dir: dir, Owner: owner}
	defer w.Close()
	return w.WriteFile(name, data, perm)
}

// A Writer is [WriteFile] for many files. It keeps the last one's folder open, so that the next one
// there needs no walk.
type Writer struct {
	Dir   string
	Owner Owner

	folder string // "" if none is open
	fd     int
}

// WriteFile makes a new file as [Create] does, holding data.
func (w *Writer) WriteFile(name string, data []byte, perm fs.FileMode) error {
	path := w.Dir + "/" + name
	if !filepath.IsLocal(name) {
		return &fs.PathError{Op: "create", Path: path, Err: ErrOutside}
	}
	name = filepath.Clean(name)
	if folder := filepath.Dir(name); folder != w.folder {
		w.Close()
		err := at("create", w.Dir, name, &w.Owner, func(parent int, _ string) (err error) {
			w.fd, err = unix.FcntlInt(uintptr(parent), unix.F_DUPFD_CLOEXEC, 0)
			return err
		})
		if err != nil {
			return err
		}
		w.folder = folder
	}
	file, err := create(w.fd, filepath.Base(name), path, perm, w.Owner)
	if err != nil {
		return &fs.PathError{Op: "create", Path: path, Err: err}
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// Close lets go of the open folder.
func (w *Writer) Close() {
	if w.folder != "" {
		unix.Close(w.fd)
		w.folder = ""
	}
}

// Symlink makes name a new link to target, with the folders on the way.
func Symlink(dir, name, target string, owner Owner) error {
	return at("symlink", dir, name, &owner, func(parent int, base string) error {
		if err := unix.Symlinkat(target, parent, base); err != nil {
			return err
		}
		return owner.take(parent, base)
	})
}
