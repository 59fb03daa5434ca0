package gitmirror

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// dropStaleLocks removes the lock files that a git left when it was killed. The caller holds mapLock.
// That alone does not show that their git is gone, since one can fetch meanwhile, or outlive the OCX
// that started it. So a file must also be older than a fetch may take, or than this machine's boot.
func (m *Mirror) dropStaleLocks() error {
	var uptime unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &uptime); err != nil {
		return err
	}
	staleBefore := time.Now().Add(-min(fetchPatience, time.Duration(uptime.Nano())))
	objects := filepath.Join(m.git.dir, "objects")
	return filepath.WalkDir(m.git.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && filepath.Dir(path) == objects && entry.Name() != "info" {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, ".lock") {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil && info.ModTime().Before(staleBefore) {
				err = os.Remove(path)
			}
		}
		if errors.Is(err, fs.ErrNotExist) { // A fetch has taken it away.
			return nil
		}
		return err
	})
}
