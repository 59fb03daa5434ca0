package vault

import (
	"context"
	"crypto/rand"
	"time"

	"ocx/internal/authority"
	"ocx/internal/store"
)

// Login is a Fossil login that OCX made, and so may act as.
type Login struct {
	Name  string
	Party authority.Party
	Run   string // the run that it was named after, if any
}

// Login returns what is known of a login. Its Party is empty if OCX did not make it.
func (v *Vault) Login(ctx context.Context, name string) (Login, error) {
	found, err := store.Rows(ctx, v.db, func(l *Login) []any { return []any{&l.Name, &l.Party, &l.Run} },
		`SELECT * FROM login WHERE name = ?`, name)
	if len(found) == 0 {
		return Login{Name: name}, err
	}
	return found[0], nil
}

// Reserve notes that OCX is making a login, and returns whatever holds its name then.
func (v *Vault) Reserve(ctx context.Context, l Login) (Login, error) {
	if err := v.db.Change(ctx, `INSERT OR IGNORE INTO login VALUES (?, ?, ?)`, l.Name, l.Party, l.Run); err != nil {
		return Login{}, err
	}
	return v.Login(ctx, l.Name)
}

// NewSignIn returns a code that signs a browser in as login, once, until it expires.
func (v *Vault) NewSignIn(ctx context.Context, login string, expires time.Time) (string, error) {
	code := rand.Text()
	return code, v.db.Write(ctx, func(tx store.Conn) error {
		if err := store.Exec(ctx, tx, `DELETE FROM sign_in WHERE expires < ?`, time.Now().Unix()); err != nil {
			return err
		}
		return store.Exec(ctx, tx, `INSERT INTO sign_in VALUES (?, ?, ?)`, v.Seal("sign in "+code), login, expires.Unix())
	})
}

// UseSignIn spends a code, and returns its login, or "" if it is unknown, spent or expired.
func (v *Vault) UseSignIn(ctx context.Context, code string) (login string, err error) {
	err = v.db.Write(ctx, func(tx store.Conn) error {
		login, err = store.One[string](ctx, tx, `DELETE FROM sign_in WHERE hash = ? AND expires >= ? RETURNING login`,
			v.Seal("sign in "+code), time.Now().Unix())
		return err
	})
	return login, err
}
