package runstate

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"ocx/internal/root"
)

// ReleasePrefix starts the name of each folder that [InstallRelease] makes.
const ReleasePrefix = "running-"

// InstallRelease returns a folder that holds this executable as ocx and ocx2. Runs keep theirs when
// the executable is rebuilt or upgraded.
func InstallRelease(dir root.Dir) (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	id := sha256.Sum256(fmt.Appendln(nil, path, info.Size(), info.ModTime().UnixNano()))
	release := filepath.Join(dir.Releases(), ReleasePrefix+hex.EncodeToString(id[:6]))
	if exists(release) {
		return release, nil
	}
	draft, err := os.MkdirTemp(dir.Releases(), ReleasePrefix+"draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	// A sandbox of a root node is another user to the host, so all must be able to run it.
	if installed := filepath.Join(draft, "ocx"); info.Mode()&0o005 != 0o005 || os.Link(path, installed) != nil {
		err = copyProgram(path, installed)
	}
	if err = errors.Join(err, os.Symlink("ocx", filepath.Join(draft, "ocx2")), os.Symlink("ocx", filepath.Join(draft, "git")), os.Chmod(draft, 0o755)); err == nil {
		err = os.Rename(draft, release)
	}
	if err != nil && !exists(release) {
		return "", fmt.Errorf("installing OCX for runs: %w", err)
	}
	return release, nil
}

func copyProgram(from, to string) error {
	// A child forked meanwhile would hold the copy open for writing, and so keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Chmod(0o755), target.Sync(), target.Close())
}
