package meaning

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"ocx/internal/record"
	"ocx/internal/store"
)

// indexVersion counts changes to the schema, and to how text becomes pieces and vectors.
const indexVersion = 1

const indexSchema = `
	CREATE TABLE state(
		epoch INTEGER NOT NULL,   -- how often the index has been emptied
		model TEXT NOT NULL,
		probe BLOB,               -- the probe's vector, once the model has answered
		receipt INTEGER,          -- the repository's last, as of the last update that finished; NULL before the first
		trouble TEXT NOT NULL);
	INSERT INTO state VALUES (0, '', NULL, NULL, '');
	CREATE TABLE item(
		id INTEGER PRIMARY KEY,
		kind TEXT NOT NULL, name TEXT NOT NULL, version TEXT NOT NULL,
		due INTEGER NOT NULL DEFAULT 1,
		UNIQUE(kind, name));
	CREATE INDEX item_due ON item(id) WHERE due;
	CREATE TABLE piece(item INTEGER, sum TEXT, PRIMARY KEY(item, sum)) WITHOUT ROWID;
	CREATE INDEX piece_sum ON piece(sum);
	CREATE TABLE vector(sum TEXT PRIMARY KEY, vector BLOB); -- NULL if the model refused the piece
	CREATE TABLE loose(sum TEXT PRIMARY KEY) WITHOUT ROWID; -- vectors that may have no piece left
	CREATE TRIGGER item_gone AFTER DELETE ON item BEGIN
		INSERT OR IGNORE INTO loose SELECT sum FROM piece WHERE item = old.id;
		DELETE FROM piece WHERE item = old.id;
	END`

// errEmptied means that the index has been emptied since it was opened.
var errEmptied = errors.New("the model keeps changing")

// An index is opened for one search or update, and holds its state as of then.
type index struct {
	db      *store.DB
	epoch   int64
	model   string
	probe   []byte
	filled  bool
	receipt int64
	trouble string
}

func indexFile(r *record.Record) string {
	return filepath.Join(record.Folder(r.Repo.Path), fmt.Sprintf("meaning-%d.db", indexVersion))
}

// openIndex opens the index for a model, and empties it if it was another's.
func openIndex(ctx context.Context, r *record.Record, model string) (*index, error) {
	db, err := store.OpenDerived(ctx, indexFile(r), []string{indexSchema})
	if err != nil {
		return nil, fmt.Errorf("%w (it can be deleted: it is made again)", err)
	}
	x := &index{db: db}
	if err = x.load(ctx, db); err == nil && x.model != model {
		err = x.empty(ctx, model, nil)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return x, nil
}

func (x *index) load(ctx context.Context, c store.Conn) error {
	return c.QueryRowContext(ctx, `SELECT epoch, model, probe, receipt IS NOT NULL, coalesce(receipt, 0), trouble FROM state`).
		Scan(&x.epoch, &x.model, &x.probe, &x.filled, &x.receipt, &x.trouble)
}

// empty starts the index again, for a model whose probe may be known.
func (x *index) empty(ctx context.Context, model string, probe []byte) error {
	err := x.db.Write(ctx, func(tx store.Conn) error {
		return errors.Join(
			store.Exec(ctx, tx, `DELETE FROM piece; DELETE FROM item; DELETE FROM vector; DELETE FROM loose`),
			store.Exec(ctx, tx, `UPDATE state SET epoch = epoch + 1, model = ?, probe = ?, receipt = NULL, trouble = ''`, model, probe),
			x.load(ctx, tx))
	})
	if err != nil {
		return err
	}
	return store.Exec(ctx, x.db, `VACUUM`)
}

// write runs a transaction, unless someone else has emptied the index.
func (x *index) write(ctx context.Context, do func(tx store.Conn) error) error {
	return x.db.Write(ctx, func(tx store.Conn) error {
		epoch, err := store.One[int64](ctx, tx, `SELECT epoch FROM state`)
		if err != nil {
			return err
		} else if epoch != x.epoch {
			return errEmptied
		}
		return do(tx)
	})
}

// admit makes sure that vectors which came with this probe belong with those in the index. If they do
// not, it empties the index and fails with errEmptied.
func (x *index) admit(ctx context.Context, probe vector) (err error) {
	if len(x.probe) == 0 {
		err = x.write(ctx, func(tx store.Conn) error {
			return tx.QueryRowContext(ctx, `UPDATE state SET probe = coalesce(probe, ?) RETURNING probe`, []byte(probe)).Scan(&x.probe)
		})
	}
	if err != nil || probe.same(x.probe) {
		return err
	}
	return errors.Join(errEmptied, x.empty(ctx, x.model, probe))
}

func (x *index) status(ctx context.Context) (Status, error) {
	s := Status{Filled: x.filled, Trouble: x.trouble}
	err := x.db.QueryRowContext(ctx, `
		SELECT count(*) FILTER (WHERE NOT due), count(*) FILTER (WHERE due), (SELECT count(*) FROM vector WHERE vector IS NULL) FROM item`).
		Scan(&s.Indexed, &s.Due, &s.Refused)
	return s, err
}
