package watcher

import (
	"errors"
	"io/fs"
	"syscall"
)

// diskFull reports whether err says that a file could not be written for lack of room.
func diskFull(err error) bool {
	// The kernel also answers ENOSPC when a new process may have no more namespaces.
	if path, ok := errors.AsType[*fs.PathError](err); ok && path.Op == "fork/exec" {
		return false
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
