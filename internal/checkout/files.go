package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"

	"ocx/internal/fossil"
	"ocx/internal/ignore"
	"ocx/internal/tool"
)

// A file is one of the checkout's files.
type file struct {
	name    string
	mode    fs.FileMode
	isNew   bool // Fossil does not track it yet
	missing bool // Fossil tracks it, and it is gone
}

func canCommit(mode fs.FileMode) bool { return mode.IsRegular() || mode.Type() == fs.ModeSymlink }

// files returns the checkout's files, sorted by name.
func (c *Checkout) files(ctx context.Context) ([]file, error) {
	w := walker{Checkout: c, globs: ignore.Fossil(c.setting("ignore-glob")), known: map[string]bool{}}
	for _, name := range c.facts["tracked"] {
		f := file{name: name, missing: true}
		if info, err := c.root.Lstat(name); err == nil {
			f.mode, f.missing = info.Mode(), !canCommit(info.Mode())
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, tool.Errorf(tool.Setup, "%w", err)
		}
		w.found, w.known[name] = append(w.found, f), true
	}
	for _, name := range slices.Concat(c.facts["removed"], fossil.Generated(c.setting("manifest"))) {
		w.known[name] = true
	}
	err := w.walk(ctx, ".", nil)
	slices.SortFunc(w.found, func(a, b file) int { return strings.Compare(a.name, b.name) })
	return w.found, err
}

// A walker looks for new files. `fossil extras` will not do, since it knows no .gitignore.
type walker struct {
	*Checkout
	globs ignore.Rules
	known map[string]bool
	found []file
}

func (w *walker) walk(ctx context.Context, dir string, ignores ignore.Rules) error {
	entries, err := fs.ReadDir(w.root.FS(), dir)
	if err != nil {
		return tool.Errorf(tool.Setup, "%w", err).WithFix("make the folder readable, or add it to .gitignore")
	}
	if text, err := w.readFile(path.Join(dir, ".gitignore")); err == nil { // one that cannot be read ignores nothing
		ignores = slices.Concat(ignores, ignore.Git(dir, string(text)))
	}
	for _, entry := range entries {
		name, isDir := path.Join(dir, entry.Name()), entry.IsDir()
		switch {
		case w.known[name] && !isDir, entry.Name() == ".git", w.isFossils(name), ignores.Cover(name, isDir), w.globs.Cover(name, isDir):
		case isDir:
			err = w.walk(ctx, name, ignores)
		case canCommit(entry.Type()):
			if info, gone := entry.Info(); gone == nil {
				w.found = append(w.found, file{name: name, mode: info.Mode(), isNew: true})
			}
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// A Snapshot has a digest of each of the checkout's files, by name. Adding, removing and committing
// files in Fossil leave it as it is.
type Snapshot map[string]string

// Snapshot reads every file of the checkout.
func (c *Checkout) Snapshot(ctx context.Context) (Snapshot, error) {
	files, err := c.files(ctx)
	if err != nil {
		return nil, err
	}
	s := Snapshot{}
	for _, f := range files {
		if !f.missing {
			s[f.name], err = c.digest(f)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (c *Checkout) digest(f file) (string, error) {
	if !f.mode.IsRegular() {
		target, err := c.root.Readlink(f.name)
		return "link " + target, err
	}
	content, _, err := c.open(f.name)
	if err != nil {
		return "", err
	}
	defer content.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, content)
	return fmt.Sprintf("%x %t", sum.Sum(nil), f.mode&0o100 != 0), err
}

// Differences returns the names of the files that differ between two snapshots, sorted.
func (s Snapshot) Differences(other Snapshot) []string {
	both := maps.Clone(s)
	maps.Copy(both, other)
	maps.DeleteFunc(both, func(name, _ string) bool { return s[name] == other[name] })
	return slices.Sorted(maps.Keys(both))
}
