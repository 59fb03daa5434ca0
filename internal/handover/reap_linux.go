package handover

import (
	"os"

	"ocx/internal/sandbox/proc"
)

// reapChildren waits for the children that the last program started, so that none stays a zombie.
func reapChildren() error {
	all, err := proc.Descendants("/proc")
	for _, child := range all {
		if child.Parent == os.Getpid() {
			process, _ := os.FindProcess(child.PID) // On Unix it always succeeds.
			go process.Wait()                       //nolint:errcheck // How it ended is of no interest here.
		}
	}
	return err
}
