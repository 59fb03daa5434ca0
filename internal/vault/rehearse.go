package vault

import (
	"context"

	"ocx/internal/store"
)

// Rehearse returns why this release could not bring a vault to its format, and changes nothing.
func Rehearse(ctx context.Context, path string) error { return store.Rehearse(ctx, path, migrations) }
