package runstate

import (
	"os"
	"path/filepath"

	"ocx/internal/root"
)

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
