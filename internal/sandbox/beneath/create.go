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
	err := at("create", dir, name, &owner, func(parent int, base string) error {
		fd, err := openAt(parent, base, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, perm)
		if err != nil {
			return err
		}
		if owner != (Owner{}) {
			if err := unix.Fchown(fd, owner.UID, owner.GID); err != nil {
				unix.Close(fd)
				return err
			}
		}
		file = os.NewFile(uintptr(fd), filepath.Join(dir, name))
		return nil
	})
	return file, err
}

// WriteFile makes a new file as [Create] does, holding data.
func WriteFile(dir, name string, data []byte, perm fs.FileMode, owner Owner) error {
	file, err := Create(dir, name, perm, owner)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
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
