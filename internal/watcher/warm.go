package watcher

import (
	"context"
	"encoding/json"
	"os"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/runstate"
)

// spareAfter is how long a watcher waits for its run before it takes itself for a spare.
const spareAfter = 20 * time.Millisecond

// warmUp spends a spare's wait on what is slow only the first time. Whatever fails here is met again, and told, later.
func warmUp(ctx context.Context, server, credentials string) {
	// Package json learns each type, and package os whether the kernel has pidfds.
	_, _ = json.Marshal([]any{protocol.Grant{}, protocol.Orders{}, runstate.Assignment{}, runstate.Claim{}, runstate.Workspace{}})
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Release()
	}
	if node, err := Connect(server, credentials); err == nil {
		_, _ = node.Missing(ctx, nil) // A process's first call costs more than any later one.
	}
}
