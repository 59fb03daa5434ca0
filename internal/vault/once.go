package vault

import (
	"context"
	"time"

	"ocx/internal/authority"
	"ocx/internal/store"
)

// Once is an artifact that must be written exactly once. It is logged here under its key before it
// is pushed, so whoever logs a key first has won it, and a crash only delays the push.
type Once struct {
	Key    string
	Owner  string // lets the winner know its own entry again
	Sender authority.Sender
	Hash   string
	Unsent []byte // the artifact, until the repository has it
}

func onceColumns(o *Once) []any {
	return []any{&o.Key, &o.Owner, store.JSON{V: &o.Sender}, &o.Hash, &o.Unsent}
}

const selectOnce = `SELECT key, owner, sender, hash, unsent FROM once `

// Log enters o unless its key is taken, and returns the entry that holds the key.
func (v *Vault) Log(ctx context.Context, o Once) (Once, error) {
	err := v.db.Write(ctx, func(tx store.Conn) error {
		err := store.Exec(ctx, tx, `INSERT OR IGNORE INTO once VALUES (?, ?, ?, ?, ?, ?)`,
			o.Key, o.Owner, store.JSON{V: o.Sender}, o.Hash, time.Now().UnixMilli(), o.Unsent)
		if err != nil {
			return err
		}
		return tx.QueryRowContext(ctx, selectOnce+`WHERE key = ?`, o.Key).Scan(onceColumns(&o)...)
	})
	return o, err
}

// Logged returns the entry that holds a key, or the zero Once.
func (v *Vault) Logged(ctx context.Context, key string) (Once, error) {
	found, err := store.Rows(ctx, v.db, onceColumns, selectOnce+`WHERE key = ?`, key)
	if len(found) == 0 {
		return Once{}, err
	}
	return found[0], nil
}

// Sent notes that the repository has the artifact of a key.
func (v *Vault) Sent(ctx context.Context, key string) error {
	return v.db.Change(ctx, `UPDATE once SET unsent = NULL WHERE key = ?`, key)
}

// Unsent returns the entries logged before a time that the repository may lack, oldest first.
func (v *Vault) Unsent(ctx context.Context, before time.Time) ([]Once, error) {
	return store.Rows(ctx, v.db, onceColumns, selectOnce+`WHERE unsent IS NOT NULL AND time < ? ORDER BY time`, before.UnixMilli())
}
