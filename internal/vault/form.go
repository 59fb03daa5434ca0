package vault

import (
	"context"
	"time"

	"ocx/internal/store"
)

// formLife is how long a form that was sent is known again.
const formLife = 24 * time.Hour

// ClaimForm reports whether this is the first time that a login sends the form with that key.
func (v *Vault) ClaimForm(ctx context.Context, login, key string) (won bool, err error) {
	now := time.Now()
	err = v.db.Write(ctx, func(tx store.Conn) error {
		if err := store.Exec(ctx, tx, `DELETE FROM form WHERE time < ?`, now.Add(-formLife).UnixMilli()); err != nil {
			return err
		}
		won, err = store.One[bool](ctx, tx, `INSERT OR IGNORE INTO form VALUES (?, ?, ?, NULL) RETURNING 1`, login, key, now.UnixMilli())
		return err
	})
	return won, err
}

// ReleaseForm gives up a claim, so that the form can be sent again.
func (v *Vault) ReleaseForm(ctx context.Context, login, key string) error {
	return v.db.Change(ctx, `DELETE FROM form WHERE login = ? AND key = ?`, login, key)
}

// FinishForm notes what came of a claimed form.
func (v *Vault) FinishForm(ctx context.Context, login, key string, receipt any) error {
	return v.db.Change(ctx, `UPDATE form SET receipt = ? WHERE login = ? AND key = ?`, store.JSON{V: receipt}, login, key)
}

// FormReceipt decodes what came of a form into receipt, which it leaves alone if that is not known.
func (v *Vault) FormReceipt(ctx context.Context, login, key string, receipt any) error {
	_, err := store.Rows(ctx, v.db, func(*struct{}) []any { return []any{store.JSON{V: receipt}} },
		`SELECT receipt FROM form WHERE login = ? AND key = ? AND receipt IS NOT NULL`, login, key)
	return err
}
