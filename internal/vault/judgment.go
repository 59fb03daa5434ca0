package vault

import (
	"context"
	"errors"
	"time"

	"ocx/internal/authority"
	"ocx/internal/store"
)

// Judgment says who sent an artifact. It is made once and kept, and its Seq is the record's order.
type Judgment struct {
	Seq    int64            `json:"-"`
	Hash   string           `json:"-"`
	Event  string           `json:"event"` // Fossil's name for its type
	Time   time.Time        `json:"time"`  // of its receipt
	Sender authority.Sender `json:"sender,omitzero"`
}

func judgmentColumns(j *Judgment) []any { return []any{&j.Seq, &j.Hash, store.JSON{V: j}} }

// Pending is an artifact that has arrived and does not count yet. Its sender is already settled.
type Pending struct {
	Hash   string           `json:"hash"`
	Sender authority.Sender `json:"sender"`
	Since  time.Time        `json:"since"` // it waits for what was announced from this time on
}

// Position returns the last receipt that has been looked at, and the last judgment's Seq.
func (v *Vault) Position(ctx context.Context) (receipt, seq int64, pending bool, err error) {
	err = v.db.QueryRowContext(ctx, `SELECT receipt, (SELECT coalesce(max(seq), 0) FROM judgment),
		EXISTS (SELECT 1 FROM pending) FROM vault`).Scan(&receipt, &seq, &pending)
	return receipt, seq, pending, err
}

// Judgments returns up to limit judgments after seq, in order.
func (v *Vault) Judgments(ctx context.Context, seq int64, limit int) ([]Judgment, error) {
	return store.Rows(ctx, v.db, judgmentColumns, `SELECT * FROM judgment WHERE seq > ? ORDER BY seq LIMIT ?`, seq, limit)
}

// Judgment returns the judgment of one artifact, and whether there is one.
func (v *Vault) Judgment(ctx context.Context, hash string) (Judgment, bool, error) {
	found, err := store.Rows(ctx, v.db, judgmentColumns, `SELECT * FROM judgment WHERE hash = ?`, hash)
	if len(found) == 0 {
		return Judgment{}, false, err
	}
	return found[0], true, nil
}

// Pending returns what has arrived and does not count yet, oldest first.
func (v *Vault) Pending(ctx context.Context) ([]Pending, error) { return Sitting{v.db}.Pending(ctx) }

// Vouch notes that the write door is about to push these artifacts for a sender.
func (v *Vault) Vouch(ctx context.Context, s authority.Sender, hashes []string) error {
	return v.db.Change(ctx, `INSERT OR IGNORE INTO vouched SELECT value, ? FROM json_each(?)
		WHERE value NOT IN (SELECT hash FROM judgment)`, store.JSON{V: s}, store.JSON{V: hashes})
}

// Sitting is one round of judging. No other process judges until it is over.
type Sitting struct{ tx store.Conn }

// Sit runs judge, and keeps all that it decides or none of it.
func (v *Vault) Sit(ctx context.Context, judge func(Sitting) error) error {
	return v.db.Write(ctx, func(tx store.Conn) error { return judge(Sitting{tx}) })
}

// Receipts returns the last receipt of history, and the last that has been looked at.
func (s Sitting) Receipts(ctx context.Context) (history, seen int64, err error) {
	err = s.tx.QueryRowContext(ctx, `SELECT history, receipt FROM vault`).Scan(&history, &seen)
	return history, seen, err
}

// Advance notes the repository's newest receipt, and that all up to it have been looked at. It is
// lower than before if an older copy of the repository has been put back, which gives its numbers out again.
func (s Sitting) Advance(ctx context.Context, receipt int64) error {
	return store.Exec(ctx, s.tx, `UPDATE vault SET receipt = ?1, history = min(history, ?1)`, receipt)
}

// Vouched returns the sender for whom the write door pushed an artifact, and whether it did.
func (s Sitting) Vouched(ctx context.Context, hash string) (authority.Sender, bool, error) {
	return store.Object[authority.Sender](ctx, s.tx, `DELETE FROM vouched WHERE hash = ? RETURNING sender`, hash)
}

// Made returns the party of a login that OCX made, or "" for any other.
func (s Sitting) Made(ctx context.Context, login string) (authority.Party, error) {
	return store.One[authority.Party](ctx, s.tx, `SELECT party FROM login WHERE name = ?`, login)
}

// Judge keeps j, unless its artifact has been judged before.
func (s Sitting) Judge(ctx context.Context, j Judgment) error {
	return store.Exec(ctx, s.tx, `INSERT OR IGNORE INTO judgment(hash, judgment) VALUES (?, ?)`, j.Hash, store.JSON{V: j})
}

// Pending returns what earlier sittings put off, oldest first.
func (s Sitting) Pending(ctx context.Context) ([]Pending, error) {
	return store.Objects[Pending](ctx, s.tx, `SELECT pending FROM pending ORDER BY rowid`)
}

// PutOff leaves an artifact for a later sitting.
func (s Sitting) PutOff(ctx context.Context, p Pending) error {
	return store.Exec(ctx, s.tx, `INSERT OR IGNORE INTO pending VALUES (?, ?)`, p.Hash, store.JSON{V: p})
}

// Dismiss takes an artifact off the pending list.
func (s Sitting) Dismiss(ctx context.Context, hash string) error {
	return store.Exec(ctx, s.tx, `DELETE FROM pending WHERE hash = ?`, hash)
}

// Announce notes which artifacts are announced and have not arrived, and returns when the newest of
// them was first seen. One that has arrived is remembered for one more sitting, which may judge it.
func (s Sitting) Announce(ctx context.Context, phantoms []string, now time.Time) (time.Time, error) {
	list := store.JSON{V: append([]string{}, phantoms...)}
	err := errors.Join(
		store.Exec(ctx, s.tx, `DELETE FROM announced WHERE gone > 1`),
		store.Exec(ctx, s.tx, `UPDATE announced SET gone = gone + 1 WHERE hash NOT IN (SELECT value FROM json_each(?))`, list),
		store.Exec(ctx, s.tx, `INSERT OR IGNORE INTO announced(hash, seen) SELECT value, ? FROM json_each(?)`, now.Unix(), list))
	newest, readErr := store.One[int64](ctx, s.tx, `SELECT coalesce(max(seen), 0) FROM announced WHERE gone = 0`)
	return time.Unix(newest, 0), errors.Join(err, readErr)
}

// Announced returns when an artifact was first seen announced, or now if it came unannounced.
func (s Sitting) Announced(ctx context.Context, hash string, now time.Time) (time.Time, error) {
	seen, err := store.One[int64](ctx, s.tx, `SELECT seen FROM announced WHERE hash = ?`, hash)
	if seen == 0 {
		return now, err
	}
	return time.Unix(seen, 0), err
}
