package runstate

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"os"
	"path/filepath"
	"syscall"

	"ocx/internal/root"
)

// CloneCode returns the code that tells this root from other machines signed in as the same node,
// making it if there is none.
func CloneCode(ctx context.Context, dir root.Dir) (string, error) {
	file := cloneFile(dir)
	lock, err := root.Lock(ctx, filepath.Join(dir.Runs(), "clone.lock"), root.Exclusive)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	code, err := file.Load()
	if code != "" || err != nil {
		return code, err
	}
	random := make([]byte, 20)
	rand.Read(random)
	code = hex.EncodeToString(random)
	return code, file.Save(code)
}

// IsNode reports whether a daemon has ever used a root.
func IsNode(dir root.Dir) bool { return cloneFile(dir).Exists() }

func cloneFile(dir root.Dir) File[string] {
	return File[string](filepath.Join(dir.Runs(), "clone.json"))
}

// Nodes are the logins of the root's latest daemon.
func Nodes(dir root.Dir) File[[]string] {
	return File[[]string](filepath.Join(dir.Runs(), "logins.json"))
}

func bellPath(dir root.Dir) string { return filepath.Join(dir.Runs(), "daemon.bell") }

// OpenBell returns the FIFO from which a daemon reads a byte for each [RingBell].
func OpenBell(dir root.Dir) (*os.File, error) { return holdFIFO(bellPath(dir)) }

// RingBell has the root's daemon look at its runs again, and reports whether there is one.
func RingBell(dir root.Dir) bool {
	fd, err := syscall.Open(bellPath(dir), syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(fd)
	_, _ = syscall.Write(fd, []byte{1}) // a full FIFO has rung enough
	return true
}

func drainPath(dir root.Dir) string { return filepath.Join(dir.Settings(), "draining") }

// Draining reports whether the node has been told to take no more runs.
func Draining(dir root.Dir) bool { return exists(drainPath(dir)) }

// SetDraining tells the node to take no more runs, or to take them again. That outlasts a reboot.
func SetDraining(dir root.Dir, on bool) error {
	if on {
		return root.WriteFile(drainPath(dir), nil)
	}
	return unlessMissing(os.Remove(drainPath(dir)))
}
