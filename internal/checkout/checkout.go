// Package checkout reads, changes, tests and commits the files of a Fossil checkout, for a caller
// who may be a model with no other way to them.
//
// The checkout's files are those that Fossil tracks, and the new ones that no .gitignore or
// ignore-glob covers: what a save would commit. A [Snapshot] is their content at one moment. When a
// test passes, a digest of the snapshot and of the test's command is noted in Fossil's database of
// the checkout. So the note is no file of the tree, every process sees it whatever its environment,
// and any change to the files, by any means, outdates it.
//
// The package keeps to these rules:
//
//   - No path or link leads out of the checkout, or into Fossil's own files.
//   - Only regular files are read, so nothing waits on a pipe or a device.
//   - Every answer is bounded, however long the lines or many the hits.
//   - Text is given and taken with plain line endings; a file keeps its own, and its byte-order mark.
//
// These rules keep a caller from mistakes. They are no sandbox: a test runs whatever the files say.
package checkout

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// A Checkout is an open checkout. It is for one call, and does not notice what Fossil does for others.
type Checkout struct {
	Top     string // absolute, with no link in it
	Checkin string // the check-in that the files started from
	Branch  string // that check-in's

	root       *os.Root
	unlock     func()              // gives up the lock on the top folder; may be called again
	repository string              // from Top
	facts      map[string][]string // the rows of factsQuery
}

// Around returns the top of the checkout that holds dir.
func Around(dir string) (string, error) {
	top, found := fossil.CheckoutAround(dir)
	if !found {
		return "", tool.Errorf(tool.Setup, "%s is in no Fossil checkout", dir).WithFix("cd to one, or make one with: fossil open URL")
	}
	return filepath.EvalSymlinks(top)
}

// Open opens the checkout that holds dir, once no other caller has it. Agents make several calls at
// once: two edits of one file must both land, and Fossil fails if two of it first use a home together.
func Open(ctx context.Context, dir string) (_ *Checkout, err error) {
	c := &Checkout{unlock: func() {}}
	if c.Top, err = Around(dir); err != nil {
		return nil, err
	}
	if c.root, err = os.OpenRoot(c.Top); err != nil {
		return nil, err
	}
	if err = c.awaitTurn(ctx); err == nil {
		err = c.load(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Checkout) awaitTurn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, fossilPatience)
	defer cancel()
	unlock, err := root.LockAny(ctx, c.Top)
	if err == nil {
		c.unlock = unlock
	} else if ctx.Err() != nil {
		err = tool.Errorf(tool.Unavailable, "waiting for another call to finish with the checkout: %w", err)
	}
	return err
}

// Yield lets other callers have the checkout from now on, as one that runs tests should.
func (c *Checkout) Yield() { c.unlock() }

// Close releases the checkout.
func (c *Checkout) Close() error {
	c.Yield()
	return c.root.Close()
}

// factsQuery gives a repository's settings before the user's, so the first row of a name counts.
const factsQuery = `SELECT name, value FROM vvar
	UNION ALL SELECT iif(deleted, 'removed', 'tracked'), pathname FROM vfile
	UNION ALL SELECT 'branch', value FROM tagxref JOIN tag USING (tagid)
		WHERE tagname = 'branch' AND tagtype > 0 AND rid = (SELECT value FROM vvar WHERE name = 'checkout')
	UNION ALL SELECT name, value FROM config WHERE name IN ('ignore-glob', 'manifest', 'allow-symlinks', 'last-sync-url')
	UNION ALL SELECT name, value FROM global_config WHERE name IN ('ignore-glob', 'manifest', 'allow-symlinks')`

func (c *Checkout) load(ctx context.Context) (err error) {
	if c.facts, err = c.query(ctx, factsQuery); err != nil {
		return err
	}
	c.Checkin, c.Branch = c.fact("checkout-hash"), c.fact("branch")
	repository := c.fact("repository")
	if !filepath.IsAbs(repository) {
		repository = filepath.Join(c.Top, repository)
	}
	if repository, err = filepath.EvalSymlinks(repository); err == nil {
		c.repository, err = filepath.Rel(c.Top, repository)
	}
	return err
}

func (c *Checkout) fact(name string) string {
	if values := c.facts[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// setting returns a setting that the checkout may hold as a file, which then comes first.
func (c *Checkout) setting(name string) string {
	if versioned, err := c.readFile(".fossil-settings/" + name); err == nil {
		return string(versioned)
	}
	return c.fact(name)
}

// isFossils reports whether name is a database of Fossil's, or a file that SQLite keeps beside one.
// Case is ignored, as some file systems ignore it.
func (c *Checkout) isFossils(name string) bool {
	for _, suffix := range []string{"", "-journal", "-wal", "-shm"} {
		same := func(database string) bool { return strings.EqualFold(path.Base(name), database+suffix) }
		if strings.EqualFold(name, c.repository+suffix) || slices.ContainsFunc(fossil.CheckoutFiles, same) {
			return true
		}
	}
	return false
}
