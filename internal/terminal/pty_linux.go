package terminal

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// control is for ioctls: Fd would make the file block, and so ignore deadlines.
func control(file *os.File, do func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = do(int(fd)) })
	return cmp.Or(closed, err)
}

func setSize(master *os.File, size Size) error {
	return control(master, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: uint16(size.Rows), Col: uint16(size.Cols)})
	})
}

// endOfFile returns the end-of-file key, if the terminal is in canonical mode and has one.
func endOfFile(master *os.File) (key byte, ok bool) {
	err := control(master, func(fd int) error {
		modes, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		if err == nil && modes.Lflag&unix.ICANON != 0 {
			key = modes.Cc[unix.VEOF]
		}
		return err
	})
	return key, err == nil && key != 0
}

// openQueue opens the program's side of the terminal, where its unread input can be seen.
func openQueue(master *os.File) (queue *os.File, err error) {
	err = control(master, func(fd int) error {
		peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.TIOCGPTPEER, unix.O_RDONLY|unix.O_NOCTTY|unix.O_CLOEXEC)
		if errno != 0 {
			return os.NewSyscallError("opening the terminal's other side", errno)
		}
		queue = os.NewFile(peer, "terminal")
		return nil
	})
	return queue, err
}

// unread reports whether input may be waiting. Unlike an ioctl, poll counts what is still on its way
// to the queue.
func unread(queue *os.File) bool {
	ready := 0
	err := control(queue, func(fd int) (err error) {
		ready, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return err
	})
	return err != nil || ready > 0
}
