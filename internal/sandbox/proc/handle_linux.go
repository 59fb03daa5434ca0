package proc

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

var bootID = sync.OnceValues(func() (string, error) {
	text, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(text)), err
})

// Hold returns a handle on whichever process has the number pid now. That is
// sure to be the one meant only for the caller itself and its unreaped
// children; for others use [Find].
func Hold(pid int) (*Handle, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	// EINVAL and ENOENT: the number is now a thread's.
	if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT) {
		return nil, ErrGone
	}
	if err != nil {
		return nil, fmt.Errorf("hold process %d: pidfd_open: %w", pid, err)
	}
	return newHandle(fd, pid)
}

// Adopt returns a handle on the process of a pidfd, which may have come from
// another pid namespace. The caller still closes the file.
func Adopt(pidfd *os.File) (*Handle, error) {
	fd, err := unix.FcntlInt(pidfd.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("copy a pidfd: %w", err)
	}
	pid, err := pidOf(strconv.Itoa(fd))
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	return newHandle(fd, pid)
}

// newHandle takes over fd, also when it fails.
func newHandle(fd, pid int) (*Handle, error) {
	id, err := identify(fd, pid)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	h := &Handle{identity: id, pidfd: os.NewFile(uintptr(fd), "pidfd"), done: make(chan struct{})}
	go h.watch()
	return h, nil
}

func identify(fd, pid int) (Identity, error) {
	boot, err := bootID()
	if err != nil {
		return Identity{}, err
	}
	stat, err := readStat("/proc", pid)
	if err != nil {
		return Identity{}, err
	}
	var file unix.Stat_t
	if err := unix.Fstat(fd, &file); err != nil {
		return Identity{}, fmt.Errorf("stat a pidfd: %w", err)
	}
	return Identity{BootID: boot, PID: pid, Start: stat.Start, Inode: file.Ino}, nil
}

// pidOf returns the process that one of our descriptors is a pidfd of.
func pidOf(fd string) (int, error) {
	info, err := os.ReadFile("/proc/self/fdinfo/" + fd)
	if err != nil {
		return 0, err
	}
	if pid := field(info, "Pid"); pid > 0 {
		return int(pid), nil
	}
	return 0, ErrGone
}

func sendSignal(pidfd int, sig syscall.Signal) error {
	return unix.PidfdSendSignal(pidfd, sig, nil, 0)
}
