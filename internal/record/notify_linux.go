package record

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// closedAfterWriting signals whenever a process that had the file open for writing closes it. Each
// Fossil request is a process, so that is the first moment at which its commit is sure to be visible.
func closedAfterWriting(ctx context.Context, path string) (<-chan struct{}, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if _, err := unix.InotifyAddWatch(fd, path, unix.IN_CLOSE_WRITE); err != nil {
		return nil, errors.Join(err, events.Close())
	}
	context.AfterFunc(ctx, func() { events.Close() })
	signal := make(chan struct{}, 1)
	go func() {
		for buffer := make([]byte, 4096); ; {
			if _, err := events.Read(buffer); err != nil {
				return
			}
			select {
			case signal <- struct{}{}:
			default:
			}
		}
	}()
	return signal, nil
}
