package fossil

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// ErrLocked is what [Outlast] gives up with.
var ErrLocked = errors.New("another process keeps Fossil's database locked")

const (
	lockPause    = 20 * time.Millisecond
	lockPatience = 30 * time.Second
)

// Outlast calls run, which runs a Fossil command and returns all that it printed, and does so again while the
// command fails for meeting another process's write. Fossil does not wait for the lock in a command that reads
// before it writes, such as commit and pull, nor in any command as it closes a checkout. The second comes after
// the work, so the command must be a commit, an update, or safe to repeat.
func Outlast(run func() (printed string, err error)) error {
	for began := time.Now(); ; time.Sleep(lockPause) {
		printed, err := run()
		if err == nil || !metAWrite(printed) {
			return err
		}
		if time.Since(began) > lockPatience {
			return fmt.Errorf("%w (%w)", ErrLocked, err)
		}
	}
}

func metAWrite(printed string) bool {
	// A commit may have been made. A second update would merge again, or wipe the first one's undo.
	if strings.Contains(printed, "New_Version: ") || strings.Contains(printed, "updated-to: ") || strings.Contains(printed, "{COMMIT}") {
		return false
	}
	for line := range strings.Lines(printed) {
		// A server's failure is passed on behind other words.
		if strings.HasPrefix(line, "Database error: ") && strings.Contains(line, "database is locked") {
			return true
		}
	}
	return false
}
