package runstate

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// ErrLocked says that another process holds a lock.
var ErrLocked = errors.New("another process holds the lock")

// TryLock takes the lock at path, or fails with ErrLocked. A lock lasts until its file is closed or
// its holder dies.
func TryLock(path string) (*os.File, error) { return flock(path, unix.LOCK_EX|unix.LOCK_NB) }

// TryLockShared is TryLock for a lock that others may hold by LockShared.
func TryLockShared(path string) (*os.File, error) { return flock(path, unix.LOCK_SH|unix.LOCK_NB) }

// Lock waits for the lock at path.
func Lock(ctx context.Context, path string) (*os.File, error) { return await(ctx, path, unix.LOCK_EX) }

// LockShared waits until nobody holds the lock at path but by LockShared.
func LockShared(ctx context.Context, path string) (*os.File, error) {
	return await(ctx, path, unix.LOCK_SH)
}

// Unlock lets go of a lock at once. Closing it may take a moment longer, if a child that has been
// forked has yet to exec.
func Unlock(lock *os.File) error { return unix.Flock(int(lock.Fd()), unix.LOCK_UN) }

func await(ctx context.Context, path string, how int) (*os.File, error) {
	if file, err := flock(path, how|unix.LOCK_NB); !errors.Is(err, ErrLocked) {
		return file, err
	}
	type result struct {
		file *os.File
		err  error
	}
	// The wait cannot be interrupted, so a lock that comes too late is let go.
	got := make(chan result)
	go func() {
		file, err := flock(path, how)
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

func flock(path string, how int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(file.Fd()), how)
	}
	if err == nil {
		return file, nil
	}
	file.Close()
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = ErrLocked
	}
	return nil, &os.PathError{Op: "lock", Path: path, Err: err}
}
