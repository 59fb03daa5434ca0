package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/retry"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox/beneath"
	"ocx/internal/tool"
)

// After a pull fails, the node pauses. The pause doubles from the first to the longest, so that the tries
// span about five minutes. The time in which the server is away altogether is not counted.
const (
	fetchTries        = 13
	firstFetchPause   = 250 * time.Millisecond
	longestFetchPause = time.Minute
)

// nodeClone returns the node's clone of the project, holding all that the grant names. It stays as it
// is until the lock is closed.
func (w *Workspace) nodeClone(ctx context.Context) (path string, lock *os.File, err error) {
	if !runstate.IsHash(w.grant.Project) {
		return "", nil, fmt.Errorf("%q is no project code", w.grant.Project)
	}
	base := filepath.Join(w.Root.Clones(), w.grant.Project)
	path, stamp := base+".fossil", runstate.File[string](base+".json")
	fresh := func() bool {
		code, _ := stamp.Load() // a stamp that cannot be read costs one pull
		_, err := os.Stat(path)
		return err == nil && code != "" && code == w.grant.Era+w.grant.Code
	}
	if lock, err = root.Lock(ctx, base+".lock", root.Shared); err != nil || fresh() {
		return path, lock, err
	}
	lock.Close()
	if lock, err = root.Lock(ctx, base+".lock", root.Exclusive); err != nil || fresh() {
		return path, lock, err
	}
	// A pull that is killed leaves the file half written, until the next one undoes that from the journal.
	err = errors.Join(stamp.Remove(), w.setAsideAhead(base))
	if err == nil {
		err = w.fetch(ctx, path)
	}
	if err == nil {
		err = stamp.Jot(w.grant.Era + w.grant.Code)
	}
	if err != nil {
		lock.Close()
	}
	return path, lock, err
}

// setAsideAhead puts away a clone from before the server was restored. Runs must not be given
// check-ins that the server has lost, but the clone may be the last that holds them.
func (w *Workspace) setAsideAhead(base string) error {
	era := runstate.File[string](base + ".era.json")
	if was, err := era.Load(); err != nil || was == w.grant.Era {
		return err
	}
	for _, file := range []string{".fossil", ".fossil-journal"} { // SQLite would apply a journal that stayed to the next clone.
		if err := os.Rename(base+file, base+".before-restore"+file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return era.Save(w.grant.Era)
}

// fetch makes or pulls the clone at path, and waits out a passing fault or a server that is away.
func (w *Workspace) fetch(ctx context.Context, path string) error {
	get := fossil.Update
	if _, err := os.Stat(path); err != nil {
		get = fossil.Clone
	}
	node := w.Client.Credentials()
	return w.persist(ctx, func() error {
		if err := get(ctx, node.Server, node.Login, node.Password, path); err != nil {
			return err
		}
		get = fossil.Update
		return w.pullPastPhantoms(ctx, path, func() error { return get(ctx, node.Server, node.Login, node.Password, path) })
	}, func() error {
		_, err := w.missing(ctx, nil)
		return err
	})
}

// persist tries a pull until it works, has failed fetchTries times, or ctx ends. Between two tries it
// pauses, and then calls awaitServer.
func (s Site) persist(ctx context.Context, pull, awaitServer func() error) error {
	pause := firstFetchPause
	for tries := 1; ; tries++ {
		err := pull()
		if err == nil || errors.Is(err, fossil.ErrBadLogin) || ctx.Err() != nil {
			return err
		}
		if tries == fetchTries {
			return fmt.Errorf("after %d tries: %w", tries, err)
		}
		s.Log.Warn("cannot pull; trying again", "after", pause, "why", err)
		s.Waiting(fmt.Sprintf("waiting to pull again, since try %d of %d failed: %.300s", tries, fetchTries, err))
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
		if err := awaitServer(); err != nil {
			return err
		}
		s.Waiting("")
		pause = min(2*pause, longestFetchPause)
	}
}

// missing asks which artifacts the server lacks, and waits out a server that is away or whose disk is full.
func (s Site) missing(ctx context.Context, hashes []string) ([]string, error) {
	return retry.Do(ctx, s.Log, "reach the server", func() ([]string, error) { return s.Client.Missing(ctx, hashes) },
		tool.Invalid, tool.Unauthenticated, tool.Refused, tool.NotFound, tool.Conflict, tool.Setup)
}

// clone gives the run a copy of the node's clone. The copy is set up in the run's folder, where no
// run can have left anything for SQLite to find. With again, it replaces one that is there.
func (w *Workspace) clone(ctx context.Context, into, gate string, again bool) error {
	scratch := w.Folder.Path("draft")
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	source, lock, err := w.nodeClone(ctx)
	if err != nil {
		return err
	}
	err = copyFile(source, scratch, "clone", beneath.Owner{})
	lock.Close()
	if err != nil {
		return err
	}
	draft := filepath.Join(scratch, "clone")
	receipt, err := configure(ctx, draft, w.grant.ProcessUser, gate)
	if err == nil && again {
		err = beneath.RemoveAll(w.record.Path, into)
	}
	if err == nil {
		err = copyFile(draft, w.record.Path, into, w.owner(w.record))
	}
	if err == nil {
		w.record.Clone, w.record.Receipt, w.record.Remote = into, receipt, gate
	}
	return err
}

func copyFile(from, dir, name string, owner beneath.Owner) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := beneath.Create(dir, name, 0o644, owner)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// configure sets a clone up for a user with no terminal, and returns its last receipt.
func configure(ctx context.Context, path, user, gate string) (receipt int64, err error) {
	repo, err := fossil.OpenDraft(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, repo.Close()) }()
	// Fossil commits only as a user that it has a row for. The password is never used.
	if err := repo.AddUser(ctx, user, rand.Text(), "s", ""); err != nil && !errors.Is(err, fossil.ErrExists) {
		return 0, err
	}
	if err := repo.SetConfig(ctx, map[string]string{
		"default-user":    user,
		"last-sync-url":   gate,
		"autosync":        "1",
		"dotfiles":        "1",
		"allow-symlinks":  "1",
		"crlf-glob":       "*",
		"binary-glob":     "*",
		"encoding-glob":   "*",
		"large-file-size": "0",
		"max-upload":      "100000000", // so that a check-in and its files reach the write door together
		"mtime-changes":   "0",         // else an edit within a second of the checkout can go unseen
	}); err != nil {
		return 0, err
	}
	return repo.LastReceipt(ctx)
}

// pointClone makes gate the remote of a clone that an earlier attempt made.
func (w *Workspace) pointClone(ctx context.Context, gate string) error {
	if w.record.Clone == "" || w.record.Remote == gate {
		return nil
	}
	box, err := w.openFossil(ctx, w.record)
	if err != nil {
		return err
	}
	defer box.close()
	if _, err := box.run(ctx, ".", "remote", gate, "-R", "./"+w.record.Clone); err != nil {
		return fmt.Errorf("pointing the clone at the gate: %w", err)
	}
	w.record.Remote = gate
	return w.Folder.Workspace().Jot(w.record)
}
