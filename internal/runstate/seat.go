package runstate

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"ocx/internal/root"
)

// SeatCursor is the cursor that the standing runs of a seat pass on, in place of one of their own.
// They hold the seat's home in turn, so only one writes it at a time.
func SeatCursor(dir root.Dir, project, seat string) File[Cursor] {
	name := sha256.Sum256([]byte(project + "/" + seat))
	return File[Cursor](filepath.Join(dir.Runs(), "seats", fmt.Sprintf("%x.json", name[:16])))
}
