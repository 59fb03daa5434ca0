package gitmirror

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"ocx/internal/fossil"
	"ocx/internal/store"
)

// CopyTo copies a repository's mirror, if it has one, to a new folder. It also calls copyRepository,
// with no import or export between the two, so that the copies fit each other.
func CopyTo(ctx context.Context, repo *fossil.Repo, dir string, copyRepository func() error) error {
	if !Exists(repo) {
		return copyRepository()
	}
	return With(ctx, repo, func(m *Mirror) error {
		return m.locked(ctx, upstreamLock, func() error {
			return m.locked(ctx, mapLock, func() error {
				return errors.Join(
					os.CopyFS(filepath.Join(dir, filepath.Base(m.git.dir)), os.DirFS(m.git.dir)),
					store.Exec(ctx, m.db, `VACUUM INTO ?`, filepath.Join(dir, mapFile)),
					copyRepository(),
				)
			})
		})
	})
}
