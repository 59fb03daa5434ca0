package gitmirror

import (
	"context"
	"path/filepath"

	"ocx/internal/fossil"
	"ocx/internal/store"
)

// Rehearse returns why this release could not bring a repository's mirror to its format, and changes nothing.
func Rehearse(ctx context.Context, repo *fossil.Repo) error {
	return store.Rehearse(ctx, filepath.Join(folder(repo), mapFile), migrations)
}
