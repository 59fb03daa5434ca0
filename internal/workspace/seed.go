package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox/beneath"
)

// SeedCache makes a lasting cache that holds files, all at once. It fails with fs.ErrExist if the
// cache has been made before.
func SeedCache(node root.Dir, of protocol.CacheOwner, name string, files map[string][]byte) error {
	if !runstate.IsHash(of.Project) || !protocol.IsName(name) {
		return errors.New("the server did not say whose cache it is")
	}
	var site Site
	var err error
	if site.Settings, err = runstate.LoadSettings(node); err != nil {
		return err
	}
	const draft = "draft"
	dir, owner := filepath.Join(CachesOf(node, of), name), site.owner(runstate.Workspace{})
	if _, err := os.Lstat(filepath.Join(dir, cacheFiles)); err == nil {
		return fs.ErrExist
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	err = errors.Join(os.WriteFile(filepath.Join(dir, lastingMark), nil, 0o600), beneath.RemoveAll(dir, draft))
	for file, data := range files {
		if err == nil {
			err = beneath.WriteFile(dir, filepath.Join(draft, file), data, 0o644, owner)
		}
	}
	if err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, draft), filepath.Join(dir, cacheFiles))
}
