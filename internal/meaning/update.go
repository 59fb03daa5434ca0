package meaning

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"ocx/internal/record"
	"ocx/internal/retry"
	"ocx/internal/root"
	"ocx/internal/store"
)

// batchSize is how many pieces share a request. Ollama sets no limit, but a search waits behind them.
const batchSize = 16

// Each update lists the whole repository. To keep that to a small share of a processor however busy
// the project is, a rest of so many times its length follows, within bounds.
const (
	restFactor   = 20
	shortestRest = 100 * time.Millisecond
	longestRest  = time.Minute
)

// Follow keeps the index up to date until ctx ends. With no model it sleeps through all news. What
// fails is tried again at the next news or search.
func Follow(ctx context.Context, r *record.Record, log *slog.Logger) {
	for failure := ""; ; {
		asked, news := r.NextMeaning(), r.NextArtifact()
		u := updater{record: r, progress: func(int) {}}
		switch err := u.run(ctx); {
		case ctx.Err() != nil:
			return
		case errors.Is(err, ErrNoModel):
			news = nil
		case err == nil:
			failure = ""
		case err.Error() != failure:
			failure = err.Error()
			log.Warn("cannot update the index of search by meaning", "why", err)
		}
		if retry.Sleep(ctx, min(max(restFactor*u.listing, shortestRest), longestRest)) != nil {
			return
		}
		select {
		case <-asked:
		case <-news:
		case <-ctx.Done():
			return
		}
	}
}

// Update brings the index up to date. It asks Ollama only about text that is new, and tells progress
// how many items are still due.
func Update(ctx context.Context, r *record.Record, progress func(due int)) error {
	return (&updater{record: r, progress: progress}).run(ctx)
}

type updater struct {
	record   *record.Record
	progress func(due int)
	listing  time.Duration // how long it took to find what is due

	*index
	from   Model
	corpus corpus
}

// An entry is an item's row.
type entry struct {
	item
	id      int64
	version string
}

func (e *entry) columns() []any { return []any{&e.id, &e.kind, &e.name, &e.version} }

func (u *updater) run(ctx context.Context) error {
	if _, err := ModelOf(ctx, u.record); err != nil {
		return err
	}
	// Whoever holds the lock is doing the same work, and each of its requests is bounded.
	unlock, err := root.LockAny(ctx, filepath.Join(record.Folder(u.record.Repo.Path), "meaning.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	// It starts again if the model changes under it, but not for ever: one address can have two behind it.
	if err := u.pass(ctx); !errors.Is(err, errEmptied) {
		return err
	}
	return u.pass(ctx)
}

func (u *updater) pass(ctx context.Context) (err error) {
	if u.from, err = ModelOf(ctx, u.record); err != nil {
		return err
	}
	if u.index, err = openIndex(ctx, u.record, u.from.Name); err != nil {
		return err
	}
	defer u.db.Close()
	u.corpus = corpus{repo: u.record.Repo}
	receipt, err := u.record.Repo.LastReceipt(ctx)
	if err == nil {
		err = u.compare(ctx)
	}
	for more := true; more && err == nil; {
		more, err = u.takeSome(ctx)
	}
	return errors.Join(err, u.finish(ctx, receipt, err))
}

// compare drops the items that no longer stand, and enters the new ones as due.
func (u *updater) compare(ctx context.Context) error {
	defer func(start time.Time) { u.listing = time.Since(start) }(time.Now())
	entries, err := store.Rows(ctx, u.db, (*entry).columns, `SELECT id, kind, name, version FROM item`)
	if err != nil {
		return err
	}
	fresh, err := u.corpus.versions(ctx)
	if err != nil {
		return err
	}
	gone := []int64{}
	for _, e := range entries {
		if version, stands := fresh[e.item]; stands && version == e.version {
			delete(fresh, e.item)
		} else {
			gone = append(gone, e.id)
		}
	}
	return u.write(ctx, func(tx store.Conn) error {
		if err := store.Exec(ctx, tx, `DELETE FROM item WHERE id IN (SELECT value FROM json_each(?))`, store.JSON{V: gone}); err != nil {
			return err
		}
		for it, version := range fresh {
			if err := store.Exec(ctx, tx, `INSERT INTO item(kind, name, version) VALUES (?, ?, ?)`, it.kind, it.name, version); err != nil {
				return err
			}
		}
		return nil
	})
}

// takeSome embeds some of the items that are due, and reports whether there were any.
func (u *updater) takeSome(ctx context.Context) (bool, error) {
	entries, err := store.Rows(ctx, u.db, (*entry).columns, `SELECT id, kind, name, version FROM item WHERE due LIMIT ?`, batchSize)
	if len(entries) == 0 {
		return false, err
	}
	due, err := store.One[int](ctx, u.db, `SELECT count(*) FROM item WHERE due`)
	if err != nil {
		return false, err
	}
	u.progress(due)
	var ids []int64
	var wanted []piece
	for _, e := range entries {
		pieces, err := u.enter(ctx, e)
		if err != nil {
			return false, err
		}
		ids, wanted = append(ids, e.id), append(wanted, pieces...)
	}
	for batch := range slices.Chunk(wanted, batchSize) {
		if err := u.embed(ctx, batch); err != nil {
			return false, err
		}
	}
	return true, u.write(ctx, func(tx store.Conn) error {
		return store.Exec(ctx, tx, `UPDATE item SET due = 0 WHERE id IN (SELECT value FROM json_each(?))`, store.JSON{V: ids})
	})
}

// enter notes an item's pieces, and returns those that have no vector yet.
func (u *updater) enter(ctx context.Context, e entry) (wanted []piece, err error) {
	pieces, _, err := u.corpus.read(ctx, e.item)
	if err != nil {
		return nil, err
	}
	err = u.write(ctx, func(tx store.Conn) error {
		for _, p := range pieces {
			if err := store.Exec(ctx, tx, `INSERT OR IGNORE INTO piece VALUES (?, ?)`, e.id, p.sum()); err != nil {
				return err
			}
			has, err := store.One[bool](ctx, tx, `SELECT 1 FROM vector WHERE sum = ?`, p.sum())
			if err != nil {
				return err
			} else if !has {
				wanted = append(wanted, p)
			}
		}
		return nil
	})
	return wanted, err
}

// embed stores the vectors of a batch. A piece that a working model refuses is left without one, so
// that it does not hold up the rest.
func (u *updater) embed(ctx context.Context, batch []piece) error {
	// Once an admin has changed the setting, no more text goes by the old one.
	if now, err := ModelOf(ctx, u.record); err != nil {
		return err
	} else if now != u.from {
		return errEmptied
	}
	texts := make([]string, len(batch))
	for i, p := range batch {
		texts[i] = p.input()
	}
	probe, vectors, err := u.from.embed(ctx, texts)
	if errors.Is(err, errRefused) {
		if probe, _, err = u.from.embed(ctx, nil); err != nil {
			return err
		}
		if len(batch) > 1 {
			for i := 0; i < len(batch) && err == nil; i++ {
				err = u.embed(ctx, batch[i:i+1])
			}
			return err
		}
		// A refusal is kept for good, so it must not be a model that had crashed and is now back.
		if _, vectors, err = u.from.embed(ctx, texts); errors.Is(err, errRefused) {
			vectors, err = []vector{nil}, nil
		}
	}
	if err == nil {
		err = u.admit(ctx, probe)
	}
	if err != nil {
		return err
	}
	return u.write(ctx, func(tx store.Conn) error {
		for i, p := range batch {
			err := store.Exec(ctx, tx, `INSERT OR IGNORE INTO vector VALUES (?, nullif(?, x''))`, p.sum(), []byte(vectors[i]))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// finish notes how a pass ended, and drops the vectors that no new version has taken over.
func (u *updater) finish(ctx context.Context, receipt int64, failure error) error {
	if ctx.Err() != nil || errors.Is(failure, errEmptied) {
		return nil
	}
	return u.write(ctx, func(tx store.Conn) error {
		err := store.Exec(ctx, tx, `
			DELETE FROM vector WHERE sum IN loose AND NOT EXISTS(SELECT 1 FROM piece WHERE piece.sum = vector.sum);
			DELETE FROM loose`)
		if failure != nil {
			return errors.Join(err, store.Exec(ctx, tx, `UPDATE state SET trouble = ?`, failure.Error()))
		}
		return errors.Join(err, store.Exec(ctx, tx, `UPDATE state SET trouble = '', receipt = ?`, receipt))
	})
}
