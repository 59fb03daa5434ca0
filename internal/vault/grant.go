package vault

import (
	"context"
	"errors"
	"time"

	"ocx/internal/store"
)

// Grant lets a program that holds no password act as a login. Its ID and secrets are kept as seals.
type Grant struct {
	ID      string    `json:"id"`
	Login   string    `json:"login"`
	By      string    `json:"by"` // the setup user who gave it
	Made    time.Time `json:"made"`
	Expires time.Time `json:"expires,omitzero"` // zero for never

	Access        string    `json:"access,omitempty"`
	AccessExpires time.Time `json:"access_expires,omitzero"` // zero for never

	// A plain token has none of the rest.
	Client    string `json:"client,omitempty"` // the seal of the client's id
	Name      string `json:"name,omitempty"`   // what the client calls itself
	Resource  string `json:"resource,omitempty"`
	Redirect  string `json:"redirect,omitempty"`
	Challenge string `json:"challenge,omitempty"`
	Code      string `json:"code,omitempty"` // until it is spent
	Refresh   string `json:"refresh,omitempty"`
}

// live is a condition on a grant: it has not expired.
const live = `(expires IS NULL OR expires > unixepoch())`

// Grant returns a grant, and whether there is one.
func (v *Vault) Grant(ctx context.Context, id string) (Grant, bool, error) {
	return grantIn(ctx, v.db, id)
}

func grantIn(ctx context.Context, c store.Conn, id string) (Grant, bool, error) {
	return store.Object[Grant](ctx, c, `SELECT terms FROM granted WHERE id = ? AND `+live, id)
}

// Grants returns every grant, by login and then oldest first.
func (v *Vault) Grants(ctx context.Context) ([]Grant, error) {
	return store.Objects[Grant](ctx, v.db, `SELECT terms FROM granted WHERE `+live+` ORDER BY login, rowid`)
}

// AddGrant keeps a new grant. A plain token takes the place of its login's last one. An approval
// that has just been overtaken by RemoveConnector is not kept.
func (v *Vault) AddGrant(ctx context.Context, g Grant) error {
	return v.durably(ctx, func(tx store.Conn) error {
		plain := g.Client == ""
		return errors.Join(
			store.Exec(ctx, tx, `DELETE FROM granted WHERE NOT `+live+` OR ? AND plain AND login = ?`, plain, g.Login),
			store.Exec(ctx, tx, `INSERT INTO granted SELECT ?1, ?2, ?3, ?4, ?5 WHERE ?3 OR ?2 IN (SELECT login FROM connector)`,
				g.ID, g.Login, plain, g.expiry(), store.JSON{V: g}))
	})
}

func (g Grant) expiry() any {
	if g.Expires.IsZero() {
		return nil
	}
	return g.Expires.Unix()
}

// ChangeGrant has change alter a grant, or end it, in one transaction. With no such grant it does nothing.
func (v *Vault) ChangeGrant(ctx context.Context, id string, change func(*Grant) (keep bool)) error {
	// Anyone can name a grant that is not there, and must not hold up the vault's writers by it.
	if _, found, err := v.Grant(ctx, id); !found {
		return err
	}
	return v.durably(ctx, func(tx store.Conn) error {
		g, found, err := grantIn(ctx, tx, id)
		if !found {
			return err
		}
		if !change(&g) {
			return store.Exec(ctx, tx, `DELETE FROM granted WHERE id = ?`, id)
		}
		return store.Exec(ctx, tx, `UPDATE granted SET expires = ?, terms = ? WHERE id = ?`, g.expiry(), store.JSON{V: g}, id)
	})
}

// RemoveToken ends a login's plain token.
func (v *Vault) RemoveToken(ctx context.Context, login string) error {
	return v.changeDurably(ctx, `DELETE FROM granted WHERE plain AND login = ?`, login)
}

// Connectors returns the logins that a connector may act as.
func (v *Vault) Connectors(ctx context.Context) ([]string, error) {
	return store.Column[string](ctx, v.db, `SELECT login FROM connector ORDER BY login`)
}

// AddConnector lets connectors act as a login, once each is approved.
func (v *Vault) AddConnector(ctx context.Context, login string) error {
	return v.db.Change(ctx, `INSERT OR IGNORE INTO connector VALUES (?)`, login)
}

// RemoveConnector undoes AddConnector, and ends all that was approved for the login.
func (v *Vault) RemoveConnector(ctx context.Context, login string) error {
	return v.durably(ctx, func(tx store.Conn) error {
		return errors.Join(
			store.Exec(ctx, tx, `DELETE FROM connector WHERE login = ?`, login),
			store.Exec(ctx, tx, `DELETE FROM granted WHERE NOT plain AND login = ?`, login))
	})
}
