package gitmirror

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// dropStaleLocks removes the lock files that a git left when it was killed. The caller holds mapLock.
// That alone does not show that their git is gone, since one can fetch meanwhile, or outlive the OCX
// that started it. So a file must also be older than a fetch may take.
func (m *Mirror) dropStaleLocks() error {
	objects := filepath.Join(m.git.dir, "objects")
	return filepath.WalkDir(m.git.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && filepath.Dir(path) == objects && entry.Name() != "info" {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, ".lock") {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil && time.Since(info.ModTime()) > fetchPatience {
				err = os.Remove(path)
			}
		}
		if errors.Is(err, fs.ErrNotExist) { // A fetch has taken it away.
			return nil
		}
		return err
	})
}
