package root

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// LockAny waits until it holds one of the locks at paths, against all other goroutines and processes.
// The lock lasts until unlock is called or the process dies.
func LockAny(ctx context.Context, paths ...string) (unlock func(), err error) {
	for {
		for _, path := range paths {
			if unlock, err := tryLock(path); !errors.Is(err, syscall.EWOULDBLOCK) {
				return unlock, err
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func tryLock(path string) (unlock func(), err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() { file.Close() }, nil
}
