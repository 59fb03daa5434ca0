package root

import (
	"os"

	"golang.org/x/sys/unix"
)

// allocate gives a file its space without writing to it.
func allocate(file *os.File, size int64) error { return unix.Fallocate(int(file.Fd()), 0, 0, size) }
