package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"ocx/internal/root"
	"ocx/internal/sandbox/etc"
)

// etcWait bounds the wait for another process that is updating the copy, which takes it milliseconds.
const etcWait = time.Minute

// etcCopy returns the folder that sandboxes are shown as /etc, after bringing it up to date. Each host
// has its own, since those of a cluster share one root.
func etcCopy(dir root.Dir) (string, error) {
	host, err := os.Hostname()
	if err != nil {
		return "", err
	}
	shown := etc.Copy{Host: "/", Dir: filepath.Join(dir.Caches(), "etc-1", host)}
	if shown.Fresh() {
		return shown.Files(), nil
	}
	if err := updateEtc(shown); err != nil {
		return "", fmt.Errorf("cannot copy the settings in /etc for the sandbox: %w", err)
	}
	return shown.Files(), nil
}

func updateEtc(shown etc.Copy) error {
	if err := os.MkdirAll(shown.Dir, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), etcWait)
	defer cancel()
	lock, err := root.Lock(ctx, filepath.Join(shown.Dir, "lock"), root.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Close()
	if shown.Fresh() { // whoever held the lock has done it
		return nil
	}
	return shown.Update()
}
