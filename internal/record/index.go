package record

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/store"
	"ocx/internal/vault"
)

// indexVersion is in the index's file name. Raise it when the schema or the rules change: a release
// then builds an index of its own from the vault, and never reads another's.
const indexVersion = 3

const indexSchema = `
CREATE TABLE position(seq INT NOT NULL, hash TEXT NOT NULL, code TEXT NOT NULL);
INSERT INTO position VALUES (0, '', '');
CREATE TABLE post(seq INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, place TEXT NOT NULL, post TEXT NOT NULL);
CREATE INDEX post_place ON post(place, seq);
CREATE TABLE edit(hash TEXT PRIMARY KEY, first TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE run(seq INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, place TEXT NOT NULL, node TEXT NOT NULL,
	open INT NOT NULL, due INT NOT NULL, run TEXT NOT NULL);
CREATE INDEX run_place ON run(place, open);
CREATE INDEX run_open ON run(node) WHERE open;
CREATE INDEX run_parent ON run(run ->> '$.sender.run') WHERE run ->> '$.sender.run' IS NOT NULL;
CREATE INDEX run_due ON run(seq) WHERE due;
CREATE TABLE delivery(run TEXT NOT NULL, seq INT NOT NULL, hash TEXT NOT NULL, cause TEXT NOT NULL, PRIMARY KEY (run, seq)) WITHOUT ROWID;
CREATE INDEX delivery_hash ON delivery(run, hash);
CREATE TABLE unheard(run TEXT NOT NULL, post TEXT NOT NULL, over INT NOT NULL);
CREATE TABLE declined(run TEXT NOT NULL, hash TEXT NOT NULL, why TEXT NOT NULL, PRIMARY KEY (run, hash)) WITHOUT ROWID;
CREATE TABLE page(name TEXT NOT NULL, seq INT NOT NULL, page TEXT NOT NULL, trusted INT NOT NULL, PRIMARY KEY (name, seq)) WITHOUT ROWID;
` + reviewSchema + questionSchema + mishapSchema + needsSchema + seatSchema

// batch bounds how long one transaction keeps other processes out of the index.
const batch = 1000

func (r *Record) openIndex(ctx context.Context) (err error) {
	path := filepath.Join(Folder(r.Repo.Path), fmt.Sprintf("index-%d.db", indexVersion))
	if r.index, err = store.OpenDerived(ctx, path, []string{indexSchema}); err != nil {
		return fmt.Errorf("%w (the index can be deleted: it is made again)", err)
	}
	// After a power cut or a restore, the index can be ahead of the vault that it was made from.
	return r.index.Write(ctx, func(tx store.Conn) error {
		var seq int64
		var hash string
		if err := tx.QueryRowContext(ctx, `SELECT seq, hash FROM position`).Scan(&seq, &hash); err != nil {
			return err
		}
		if j, _, err := r.Vault.Judgment(ctx, hash); err != nil || j.Seq == seq {
			return err
		}
		tables, err := store.Column[string](ctx, tx, `SELECT name FROM sqlite_schema WHERE type = 'table'`)
		for _, name := range tables {
			err = errors.Join(err, store.Exec(ctx, tx, "DROP TABLE "+name))
		}
		return errors.Join(err, store.Exec(ctx, tx, indexSchema))
	})
}

// apply enters into the index every judgment that it lacks, and wakes those who wait on them.
func (r *Record) apply(ctx context.Context) error {
	for more := true; more; {
		x := indexer{view: view{repo: r.Repo}, vault: r.Vault, touched: map[string]bool{}}
		var from, to int64
		err := r.index.Write(ctx, func(tx store.Conn) (err error) {
			x.db = tx
			if from, err = store.One[int64](ctx, tx, `SELECT seq FROM position`); err != nil {
				return err
			}
			judgments, err := r.Vault.Judgments(ctx, from, batch)
			to, more = from, len(judgments) == batch
			if err != nil || len(judgments) == 0 {
				return err
			}
			for _, j := range judgments {
				if err := x.enter(ctx, j); err != nil {
					return fmt.Errorf("indexing %s: %w", j.Hash, err)
				}
			}
			last := judgments[len(judgments)-1]
			to = last.Seq
			return store.Exec(ctx, tx, `UPDATE position SET seq = ?, hash = ?`, last.Seq, last.Hash)
		})
		if err != nil {
			return err
		}
		// If another process moved the index on, there is no telling what it touched.
		x.touched[anyArtifact] = true
		r.waits.wake(x.touched, from != r.indexed)
		r.indexed = to
	}
	return nil
}

// A view reads the index: as it stands, or from inside the transaction that is changing it.
type view struct {
	db   store.Conn
	repo *fossil.Repo
}

func (r *Record) view() view { return view{r.index, r.Repo} }

// An indexer applies the protocol's rules to judged artifacts, in order.
type indexer struct {
	view
	vault   *vault.Vault
	touched map[string]bool // the topics to wake afterwards
}

func (x *indexer) enter(ctx context.Context, j vault.Judgment) error {
	if j.Event == "ci" || j.Event == "g" {
		return x.enterCode(ctx, j)
	}
	if j.Sender.Party == "" {
		return nil
	}
	a, err := x.read(ctx, j.Hash)
	if a == nil {
		return err
	}
	switch a.Kind {
	case artifact.Forum, artifact.Ticket:
		return x.enterPost(ctx, j, a)
	case artifact.Wiki:
		return x.enterPage(ctx, j, a)
	}
	return nil
}

// enterCode notes a check-in, or a tag that could change what a clone says of one.
func (x *indexer) enterCode(ctx context.Context, j vault.Judgment) error {
	if j.Event == "g" {
		a, err := x.read(ctx, j.Hash)
		if err != nil || a != nil && onlyTagsMessages(a) {
			return err
		}
		if err := x.enterClaims(ctx, j, a); err != nil {
			return err
		}
	} else if err := x.enterCheckin(ctx, j); err != nil {
		return err
	}
	x.touched[anyCode] = true
	return store.Exec(ctx, x.db, `UPDATE position SET code = ?`, j.Hash)
}

// read returns nil for an artifact that has since been shunned, or that only Fossil's laxer parser takes.
func (v view) read(ctx context.Context, hash string) (*artifact.Artifact, error) {
	content, err := v.repo.Content(ctx, hash)
	if errors.Is(err, fossil.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if a, err := artifact.Parse(content); err == nil {
		return a, nil
	}
	return nil, nil
}
