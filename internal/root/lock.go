package root

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// ErrLocked says that another process holds a lock.
var ErrLocked = errors.New("another process holds the lock")

// A LockMode says whether others may hold a lock at the same time.
type LockMode int

// The modes.
const (
	Exclusive LockMode = syscall.LOCK_EX
	Shared    LockMode = syscall.LOCK_SH
)

// TryLock locks a folder, or a file that it makes if need be, or fails with ErrLocked. A lock lasts
// until its file is closed or its holder dies.
func TryLock(path string, mode LockMode) (*os.File, error) {
	file, err := openLock(path)
	if err != nil {
		return nil, err
	}
	return flock(file, int(mode)|syscall.LOCK_NB)
}

// LockAny waits until it holds one of the locks at paths, against all other goroutines and processes.
// The lock lasts until unlock is called or the process dies. It polls, so unlike [Lock] it leaves
// no thread waiting once ctx has ended.
func LockAny(ctx context.Context, paths ...string) (unlock func(), err error) {
	for {
		for _, path := range paths {
			if file, err := TryLock(path, Exclusive); err == nil {
				return func() { file.Close() }, nil
			} else if !errors.Is(err, ErrLocked) {
				return nil, err
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Lock waits for the lock at path, and gets it as soon as it is free.
func Lock(ctx context.Context, path string, mode LockMode) (*os.File, error) {
	if file, err := TryLock(path, mode); !errors.Is(err, ErrLocked) {
		return file, err
	}
	// Opened any later, the file could be made again after a caller that has given up has removed it.
	file, err := openLock(path)
	if err != nil {
		return nil, err
	}
	type result struct {
		file *os.File
		err  error
	}
	// The wait cannot be interrupted, so a lock that comes too late is let go.
	got := make(chan result)
	go func() {
		file, err := flock(file, int(mode))
		select {
		case got <- result{file, err}:
		case <-ctx.Done():
			file.Close()
		}
	}()
	select {
	case r := <-got:
		return r.file, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Unlock lets go of a lock at once. Closing it may take a moment longer, if a child that has been
// forked has yet to exec.
func Unlock(lock *os.File) error { return syscall.Flock(int(lock.Fd()), syscall.LOCK_UN) }

func openLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if errors.Is(err, syscall.EISDIR) {
		return os.Open(path)
	}
	return file, err
}

// flock returns file once it is locked, and closes it otherwise.
func flock(file *os.File, how int) (_ *os.File, err error) {
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(file.Fd()), how)
	}
	if err == nil {
		return file, nil
	}
	file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrLocked
	}
	return nil, &os.PathError{Op: "lock", Path: file.Name(), Err: err}
}
