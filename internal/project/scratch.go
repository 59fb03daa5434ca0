package project

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const scratchPrefix = ".making-"

// scratchIn makes a folder in which to build a project, and returns what removes it. It also removes
// those of attempts that were killed: whoever is building holds a shared lock on dir.
func scratchIn(dir string) (scratch string, remove func(), err error) {
	lock, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		names, _ := lock.Readdirnames(0) // Any that stay are tried again next time.
		for _, name := range names {
			if strings.HasPrefix(name, scratchPrefix) {
				os.RemoveAll(filepath.Join(dir, name))
			}
		}
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_SH); err == nil {
		scratch, err = os.MkdirTemp(dir, scratchPrefix)
	}
	if err != nil {
		return "", nil, errors.Join(err, lock.Close())
	}
	return scratch, func() { os.RemoveAll(scratch); lock.Close() }, nil
}
