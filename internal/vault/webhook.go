package vault

import (
	"context"
	"crypto/rand"

	"ocx/internal/store"
)

// Webhook is where a user is told of what needs them.
type Webhook struct {
	ID      string // new each time that it is set, so that work on the one before cannot touch it
	Login   string
	URL     string // a secret
	Format  string
	Base    string // the project's URL, for links
	Told    int64  // the Seq of the last judgment that it has been told of, or has to ignore
	Trouble string // why the last try failed, if it did
}

// Webhooks returns every webhook, by login.
func (v *Vault) Webhooks(ctx context.Context) ([]Webhook, error) {
	columns := func(w *Webhook) []any { return []any{&w.ID, &w.Login, &w.URL, &w.Format, &w.Base, &w.Told, &w.Trouble} }
	return store.Rows(ctx, v.db, columns, `SELECT id, login, url, format, base, told, trouble FROM webhook ORDER BY login`)
}

// SetWebhook keeps a user's webhook, for what is judged from now on. The URL before is wiped from the file.
func (v *Vault) SetWebhook(ctx context.Context, w Webhook) error {
	return v.changeDurably(ctx, `REPLACE INTO webhook SELECT ?, ?, ?, ?, ?, coalesce(max(seq), 0), '' FROM judgment`,
		rand.Text(), w.Login, w.URL, w.Format, w.Base)
}

// RemoveWebhook wipes a user's webhook from the file.
func (v *Vault) RemoveWebhook(ctx context.Context, login string) error {
	return v.changeDurably(ctx, `DELETE FROM webhook WHERE login = ?`, login)
}

// MoveWebhook changes a webhook's Told from one value to another, and reports whether it had the first.
func (v *Vault) MoveWebhook(ctx context.Context, id string, from, to int64) (moved bool, err error) {
	err = v.db.Write(ctx, func(tx store.Conn) (err error) {
		moved, err = store.One[bool](ctx, tx, `UPDATE webhook SET told = ? WHERE id = ? AND told = ? RETURNING 1`, to, id, from)
		return err
	})
	return moved, err
}

// SetWebhookTrouble keeps why a webhook's last try failed, or "" if it did not.
func (v *Vault) SetWebhookTrouble(ctx context.Context, id, trouble string) error {
	return v.db.Change(ctx, `UPDATE webhook SET trouble = ?1 WHERE id = ?2 AND trouble != ?1`, trouble, id)
}
