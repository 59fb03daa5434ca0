package workspace

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/runstate"
	"ocx/internal/sandbox/beneath"
)

const (
	// lookTimeout bounds Fossil, which a run's leavings can hold up for ever.
	lookTimeout = 2 * time.Minute
	// hashesPerCall keeps each question to the server small.
	hashesPerCall = 5000
)

// Unsaved returns why removing a workspace might lose work, or nil if the server holds it all.
func (s Site) Unsaved(ctx context.Context, record runstate.Workspace) error {
	if record.Clone == "" {
		return nil
	}
	hashes, err := s.look(ctx, record)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(hashes, hashesPerCall) {
		missing, err := s.missing(ctx, some)
		if err != nil {
			return fmt.Errorf("cannot ask the server what it holds: %w", err)
		}
		if len(missing) > 0 {
			return errors.New("its clone holds work that was not pushed")
		}
	}
	return nil
}

// look fails if the checkout holds uncommitted work. It returns the artifacts that the clone has gained.
func (s Site) look(ctx context.Context, record runstate.Workspace) ([]string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lookTimeout, errors.New("it took too long"))
	defer cancel()
	databases := []string{record.Clone}
	if record.Checkout != "" {
		databases = append(databases, filepath.Join(record.Checkout, checkoutFile))
	}
	for _, name := range databases {
		file, err := beneath.Open(record.Path, name, math.MaxInt64)
		if err != nil {
			return nil, fmt.Errorf("cannot tell whether it is saved: %w", err)
		}
		file.Close()
	}
	box, err := s.openFossil(ctx, record)
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether it is saved: %w", err)
	}
	defer box.close()

	clone, err := box.query(ctx, ".", fmt.Sprintf(`SELECT 'blob', uuid FROM blob WHERE size >= 0 AND coalesce(rcvid > %d, 1)
		UNION ALL SELECT name, value FROM config WHERE name IN ('ignore-glob', 'manifest')`, record.Receipt), "-R", "./"+record.Clone)
	if err != nil || record.Checkout == "" {
		return clone["blob"], err
	}
	checkout, err := box.query(ctx, record.Checkout, `SELECT 'file', pathname FROM vfile
		UNION ALL SELECT 'blob', value FROM vvar WHERE name = 'checkout-hash'`)
	if err != nil {
		return nil, err
	}
	if err := newTree(record, checkout["file"], clone).findNew(ctx); err != nil {
		return nil, err
	}
	return append(clone["blob"], checkout["blob"]...), box.uncommitted(ctx, record.Checkout)
}

// query returns the second column of a query's rows, by the first.
func (f *fossilBox) query(ctx context.Context, dir, query string, args ...string) (map[string][]string, error) {
	said, err := f.run(ctx, dir, append(fossil.SQL(args...), fossil.PairsQuery(query))...)
	if err != nil {
		return nil, err
	}
	return fossil.ReadPairs(said)
}

// uncommitted fails if the checkout has changed files or a stash.
func (f *fossilBox) uncommitted(ctx context.Context, checkout string) error {
	changes, err := f.run(ctx, checkout, "changes", "--hash")
	if err != nil {
		return err
	}
	if first, _, _ := strings.Cut(strings.TrimSpace(changes), "\n"); first != "" {
		return fmt.Errorf("it has changes that are not committed (%.200s)", strings.Join(strings.Fields(first), " "))
	}
	stash, err := f.run(ctx, checkout, "stash", "list")
	if err == nil && strings.TrimSpace(stash) != "empty stash" {
		return errors.New("it has stashed changes")
	}
	return err
}
