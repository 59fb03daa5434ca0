package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"ocx/internal/sandbox/beneath"
)

// A scratch is the folder on the host's disk that a box has as its /tmp. It is "" if that is in memory.
type scratch string

// makeScratch makes a new folder in parent, for user or, if that is nil, for the caller.
func makeScratch(parent string, user *syscall.Credential) (scratch, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return "", err
	}
	err = os.Chmod(dir, 0o777|fs.ModeSticky)
	if err == nil && user != nil {
		err = os.Chown(dir, int(user.Uid), int(user.Gid))
	}
	if err != nil {
		scratch(dir).remove()
		return "", err
	}
	return scratch(dir), nil
}

// remove deletes the folder. Its box must be empty.
func (s scratch) remove() {
	if s != "" {
		_ = beneath.RemoveAll(filepath.Split(string(s))) // what is left goes with the rest of Spec.Scratch
	}
}
