package watcher

import (
	"os"

	"golang.org/x/sys/unix"
)

func shrinkPipe(fd uintptr) error {
	_, err := unix.FcntlInt(fd, unix.F_SETPIPE_SZ, os.Getpagesize())
	return os.NewSyscallError("sizing a pipe", err)
}

func pipeEmpty(fd uintptr) bool {
	unread, err := unix.IoctlGetUint32(int(fd), unix.TIOCINQ)
	return err == nil && unread == 0
}
