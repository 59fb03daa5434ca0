package checkout

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// User returns the name under which Fossil would commit here.
func (c *Checkout) User(ctx context.Context) (string, error) {
	said, _, err := c.run(ctx, "user", "default")
	return strings.TrimSpace(said), err
}

// Bundle returns a branch's check-ins as a bundle that rests on nothing else in the clone.
func (c *Checkout) Bundle(ctx context.Context, branch string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "ocx-bundle-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "bundle")
	if _, _, err := c.run(ctx, "bundle", "export", file, "--standalone", "--branch", branch); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}
