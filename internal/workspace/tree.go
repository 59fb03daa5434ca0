package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/ignore"
	"ocx/internal/runstate"
	"ocx/internal/sandbox/beneath"
)

// maxRules bounds a file of ignore rules.
const maxRules = 256 << 10

// A tree is a checkout in which to look for new files. `fossil extras` will not do: it knows no
// .gitignore, and passes over a checkout within a checkout.
type tree struct {
	top   string
	known map[string]bool // the files that Fossil tracks, and its own
	globs ignore.Rules
}

// newTree takes the clone's settings by name.
func newTree(record runstate.Workspace, tracked []string, settings map[string][]string) tree {
	t := tree{top: filepath.Join(record.Path, record.Checkout), known: map[string]bool{}}
	setting := func(name string) string {
		if versioned, err := beneath.ReadFile(t.top, ".fossil-settings/"+name, maxRules); err == nil {
			return string(versioned)
		}
		return strings.Join(settings[name], "")
	}
	t.globs = ignore.Fossil(setting("ignore-glob"))
	for _, name := range slices.Concat(tracked, fossil.Generated(setting("manifest"))) {
		t.known[name] = true
	}
	clone, _ := filepath.Rel(record.Checkout, record.Clone) // both are relative to the workspace
	for _, suffix := range []string{"", "-journal", "-wal", "-shm"} {
		t.known[checkoutFile+suffix], t.known[clone+suffix] = true, true
	}
	return t
}

// findNew fails with the first file that is neither known nor ignored.
func (t tree) findNew(ctx context.Context) error { return t.walk(ctx, ".", nil) }

func (t tree) walk(ctx context.Context, dir string, ignores ignore.Rules) error {
	entries, err := os.ReadDir(filepath.Join(t.top, dir))
	if err = errors.Join(err, context.Cause(ctx)); err != nil {
		return fmt.Errorf("cannot tell whether it is saved: %w", err)
	}
	// One that cannot be read ignores nothing.
	if text, err := beneath.ReadFile(t.top, path.Join(dir, ".gitignore"), maxRules); err == nil {
		ignores = slices.Concat(ignores, ignore.Git(dir, string(text)))
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch {
		case t.known[name] && entry.Type()&^(fs.ModeSymlink|fs.ModeDir) != 0:
			return fmt.Errorf("%.200q is no longer a file", name)
		case t.known[name] && !entry.IsDir(), ignores.Cover(name, entry.IsDir()), t.globs.Cover(name, entry.IsDir()):
		case !entry.IsDir():
			return fmt.Errorf("it has new files that are not committed (%.200q)", name)
		default:
			if err := t.walk(ctx, name, ignores); err != nil {
				return err
			}
		}
	}
	return nil
}
