package vault

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"ocx/internal/store"
)

// Restored is the last time that the record went back to an earlier state. It is zero if it never has.
type Restored struct {
	ID      string
	Time    time.Time
	Seq     int64     // the last judgment that survived
	Met     time.Time // when a machine first asked for work afterwards; zero until one has
	Unasked bool      // it was found so, and no admin has taken note of that yet
}

// Restored returns the last time that the record went back.
func (v *Vault) Restored(ctx context.Context) (Restored, error) {
	found, err := store.Rows(ctx, v.db, func(r *Restored) []any {
		return []any{&r.ID, (*unixTime)(&r.Time), &r.Seq, (*unixTime)(&r.Met), &r.Unasked}
	}, `SELECT id, time, seq, met, unasked FROM restored`)
	if len(found) == 0 {
		return Restored{}, err
	}
	return found[0], nil
}

// AcceptRestored notes that an admin knows that the record went back.
func (v *Vault) AcceptRestored(ctx context.Context) error {
	return v.db.Change(ctx, `UPDATE restored SET unasked = 0`)
}

// Rewind brings the vault back to an earlier state of its repository, of which receipt is the newest
// that both agree on. It lets go of what it knew of artifacts that are gone, all but who sent them:
// that holds again if the same login sends them again.
func (v *Vault) Rewind(ctx context.Context, receipt int64, gone func(hash string) (bool, error), unasked bool) error {
	return v.db.Write(ctx, func(tx store.Conn) error {
		hashes, err := store.Column[string](ctx, tx, `SELECT hash FROM judgment UNION SELECT hash FROM pending UNION SELECT hash FROM once`)
		if err != nil {
			return err
		}
		lost := []string{}
		for _, hash := range hashes {
			if isGone, err := gone(hash); err != nil {
				return err
			} else if isGone {
				lost = append(lost, hash)
			}
		}
		const ofLost, last = ` WHERE hash IN (SELECT value FROM json_each(?))`, `(SELECT coalesce(max(seq), 0) FROM judgment)`
		list := store.JSON{V: lost}
		return errors.Join(
			store.Exec(ctx, tx, `REPLACE INTO vouched SELECT hash, judgment -> 'sender' FROM judgment`+ofLost+` AND judgment -> 'sender' IS NOT NULL`, list),
			store.Exec(ctx, tx, `DELETE FROM judgment`+ofLost, list),
			store.Exec(ctx, tx, `DELETE FROM pending`+ofLost, list),
			store.Exec(ctx, tx, `DELETE FROM once`+ofLost, list),
			store.Exec(ctx, tx, `UPDATE vault SET receipt = min(receipt, ?1), history = min(history, ?1)`, receipt),
			store.Exec(ctx, tx, `UPDATE webhook SET told = min(told, `+last+`)`),
			store.Exec(ctx, tx, `UPDATE machine SET unstarted = 'null'`),
			store.Exec(ctx, tx, `DELETE FROM restored`),
			store.Exec(ctx, tx, `INSERT INTO restored VALUES (?, ?, `+last+`, 0, ?)`, rand.Text(), time.Now().UnixMilli(), unasked))
	})
}

// CopyTo writes the vault, as it stands at one moment, to a new file.
func (v *Vault) CopyTo(ctx context.Context, path string) error {
	return store.Exec(ctx, v.db, `VACUUM INTO ?`, path)
}
