// Package ptytest gives tests a terminal.
//
// It stands in for creack/pty, which passes the kernel an address on the stack. If the collector
// moves the stack meanwhile, that library opens /dev/pts/0, which is somebody else's.
package ptytest

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// Open returns both sides of a new terminal, which close with the test. The master takes deadlines.
func Open(t testing.TB) (master, slave *os.File) {
	t.Helper()
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Open("/dev/ptmx", flags|unix.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	master = own(t, uintptr(fd), "master")
	if err := unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.TIOCGPTPEER, flags)
	if errno != 0 {
		t.Fatal(errno)
	}
	return master, own(t, peer, "slave")
}

func own(t testing.TB, fd uintptr, name string) *os.File {
	file := os.NewFile(fd, name)
	t.Cleanup(func() { file.Close() })
	return file
}

// Resize sets the size of a terminal, by either side.
func Resize(t testing.TB, side *os.File, rows, cols uint16) {
	t.Helper()
	if err := unix.IoctlSetWinsize(int(side.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: cols}); err != nil {
		t.Fatal(err)
	}
}
