package watcher

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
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

// nearlyFull is the free space below which a disk is taken for the cause of a failure.
const nearlyFull = 1 << 20

// blameDisk marks the failure of a workspace's step as a full disk's, if it is likely to be. Fossil gives
// only words, and on a full disk those are often about a missing table or a damaged file.
func blameDisk(err error, free int64) error {
	if !diskFull(err) && (free < nearlyFull || strings.Contains(err.Error(), "database or disk is full")) {
		return fmt.Errorf("%w (%w)", err, syscall.ENOSPC)
	}
	return err
}
