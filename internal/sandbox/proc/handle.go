// Package proc names processes safely, and starts ones that outlive their
// parent yet leave nothing behind.
//
// A process number is reused, so it is never trusted alone. An [Identity] is
// what may be stored, and [Find] turns it back into a [Handle], which holds a
// pidfd and so can only ever reach the one process.
//
// [Spawn] starts a keeper: a program that is pid 1 of its own pid namespace.
// However a keeper ends, the kernel ends everything under it, and only then
// reports its exit. The keeper is held in [Settle] until its parent has stored
// its identity, so no keeper works without being on record. Where the host
// denies namespaces (see [Namespaces]) a keeper is an ordinary process in its
// own session, and must itself record what it starts.
//
// All of it needs Linux 5.4 and a /proc of the caller's own pid namespace.
package proc

import (
	"context"
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrGone says that a process has ended. It is [os.ErrProcessDone].
var ErrGone = os.ErrProcessDone

// Identity tells one process from all others that a host ever runs.
type Identity struct {
	BootID string `json:"boot_id"`
	PID    int    `json:"pid"`   // in the pid namespace of whoever took the identity
	Start  uint64 `json:"start"` // clock ticks after boot
	Inode  uint64 `json:"inode"` // of its pidfd; unique from Linux 6.9
}

// A Handle is a hold on one process, which need not be a child. It is safe for
// concurrent use, and frees itself when the process ends.
type Handle struct {
	identity Identity
	pidfd    *os.File
	done     chan struct{}
}

// Find returns a handle on the process that id names, or [ErrGone] if it has
// ended. Any other error means that the answer is not known.
func Find(id Identity) (*Handle, error) {
	if id.PID <= 0 {
		return nil, ErrGone
	}
	// Hold first, compare second: the other order leaves time for a reuse.
	h, err := Hold(id.PID)
	if err != nil {
		return nil, err
	}
	if h.identity != id {
		h.Close()
		return nil, ErrGone
	}
	return h, nil
}

// Identity returns what to store in order to find the process again.
func (h *Handle) Identity() Identity { return h.identity }

// Done is closed once the process has ended. For a pid 1, its namespace is
// empty by then.
func (h *Handle) Done() <-chan struct{} { return h.done }

// Wait returns nil once the process has ended, or else the context's error.
func (h *Handle) Wait(ctx context.Context) error {
	select {
	case <-h.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Signal sends sig to the process. It returns [ErrGone] if that has ended.
func (h *Handle) Signal(sig syscall.Signal) error {
	raw, err := h.pidfd.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = sendSignal(int(fd), sig) })
	if closed != nil {
		select {
		case <-h.done:
			return ErrGone
		default:
			return closed
		}
	}
	if errors.Is(err, unix.ESRCH) {
		return ErrGone
	}
	return err
}

// Close lets go of a process that is still running, and leaves it be. Done
// then stays open.
func (h *Handle) Close() { h.pidfd.Close() }

// watch waits on the runtime's poller, so a handle costs no thread.
func (h *Handle) watch() {
	defer h.Close()
	raw, err := h.pidfd.SyscallConn()
	if err == nil && raw.Read(func(fd uintptr) bool { return ended(int(fd)) }) == nil {
		close(h.done)
	}
}

func ended(pidfd int) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}
