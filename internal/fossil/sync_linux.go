package fossil

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncData leaves out the file's times, which would make it wait for the file system's whole journal.
func syncData(f *os.File) error { return unix.Fdatasync(int(f.Fd())) }
