package release

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ocx/internal/root"
	"ocx/internal/tool"
)

const (
	// format is the version of a store's layout.
	format = "1"
	// lockPatience outlasts another's staging, of which the smoke test is the longest part.
	lockPatience = time.Minute
)

// Stage stores a release and offers it as next, if smoke passes the folder that holds it. Then it
// deletes the releases that nothing points to.
func (s Store) Stage(ctx context.Context, r Release, smoke func(folder string) error) error {
	return s.change(ctx, func(state State) error {
		served := r.Name == state.Current || r.Name == state.Previous
		if served {
			if held, err := s.Read(r.Name, r.Program); err != nil || !maps.EqualFunc(held.Files, r.Files, bytes.Equal) {
				return errors.Join(err, tool.Errorf(tool.Conflict, "release %s has been accepted, with other files than these", r.Name).
					WithFix("commit again, and release that check-in"))
			}
		} else if err := s.install(r, state, smoke); err != nil {
			return err
		}
		if err := link(r.Name, s.Next()); err != nil {
			return err
		}
		return s.prune(r.Name, state.Current, state.Previous)
	})
}

func (s Store) install(r Release, state State, smoke func(folder string) error) error {
	draft := s.path("staged", ".draft")
	defer os.RemoveAll(draft)
	if err := os.RemoveAll(draft); err != nil { // One who was killed may have left it.
		return err
	}
	if err := errors.Join(r.Write(draft), os.Chmod(draft, 0o755)); err != nil {
		return err
	}
	if err := smoke(draft); err != nil {
		return err
	}
	if state.Next == r.Name { // An earlier build of the same check-in gives way.
		if err := os.Remove(s.Next()); err != nil {
			return err
		}
	}
	if err := s.discard(r.Name); err != nil {
		return err
	}
	return os.Rename(draft, s.Folder(r.Name))
}

func (s Store) prune(keep ...string) error {
	entries, err := os.ReadDir(s.path("staged"))
	for _, entry := range entries {
		if IsName(entry.Name()) && !slices.Contains(keep, entry.Name()) {
			err = errors.Join(err, s.discard(entry.Name()))
		}
	}
	return err
}

// discard deletes a release, if it is there. It loses its name first, so that no part of one ever has a name.
func (s Store) discard(name string) error {
	trash := s.path("staged", ".trash")
	if err := os.RemoveAll(trash); err != nil {
		return err
	}
	if err := os.Rename(s.Folder(name), trash); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(trash)
}

// Switch makes a stored release current, and the current one previous, after checking its hashes once
// more. From is the current one as the caller saw it, so that of two callers who race, one wins.
func (s Store) Switch(ctx context.Context, program, from, to string) error {
	return s.change(ctx, func(state State) error {
		if state.Current != from || from == to {
			return tool.Errorf(tool.Conflict, "release %s has become current meanwhile", state.Current)
		}
		if _, err := s.Read(to, program); err != nil {
			return err
		}
		if from != "" {
			if err := link(filepath.Join("..", from), s.path("staged", to, ".previous")); err != nil {
				return err
			}
		}
		if err := link(filepath.Join("current", ".previous"), s.path("previous")); err != nil {
			return err
		}
		return link(filepath.Join("staged", to), s.Current())
	})
}

// link makes or replaces a symbolic link in one step, which is on disk when it returns.
func link(target, path string) error {
	draft := filepath.Join(filepath.Dir(path), ".link")
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := os.Symlink(target, draft); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// change calls do with the store's state, while no other process can change that.
func (s Store) change(ctx context.Context, do func(State) error) error {
	if err := os.MkdirAll(s.path("staged"), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	unlock, err := root.LockAny(ctx, s.path("lock"))
	if err != nil {
		return tool.Errorf(tool.Unavailable, "waiting for another change of %s: %w", s, err)
	}
	defer unlock()
	switch found, err := os.ReadFile(s.path("format")); {
	case errors.Is(err, fs.ErrNotExist):
		if err := root.WriteFile(s.path("format"), []byte(format+"\n")); err != nil {
			return err
		}
	case err != nil:
		return err
	case strings.TrimSpace(string(found)) != format:
		return tool.Errorf(tool.Setup, "%s has format %.10q, and this OCX knows only format %s; upgrade OCX", s, bytes.TrimSpace(found), format)
	}
	state, err := s.State()
	if err != nil {
		return err
	}
	return do(state)
}
