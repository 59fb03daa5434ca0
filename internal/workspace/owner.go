package workspace

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"ocx/internal/protocol"
	"ocx/internal/root"
)

// CachesOf returns the folder that holds all of one owner's caches.
func CachesOf(dir root.Dir, o protocol.CacheOwner) string {
	whose := sha256.Sum256([]byte(o.Node + "\x00" + o.Key + "\x00" + o.User))
	return filepath.Join(dir.Caches(), keptCaches, o.Project, fmt.Sprintf("%x", whose[:16]))
}
