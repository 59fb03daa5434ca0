package vault

import (
	"context"

	"ocx/internal/store"
)

// Secret returns a secret's value, or "" if there is none.
func (v *Vault) Secret(ctx context.Context, name string) (string, error) {
	return store.One[string](ctx, v.db, `SELECT value FROM secret WHERE name = ?`, name)
}

// SecretNames returns the names of all secrets, sorted.
func (v *Vault) SecretNames(ctx context.Context) ([]string, error) {
	return store.Column[string](ctx, v.db, `SELECT name FROM secret ORDER BY name`)
}

// SetSecret keeps a secret or, if value is empty, forgets it. The value before is wiped from the file.
func (v *Vault) SetSecret(ctx context.Context, name, value string) error {
	if value == "" {
		return v.changeDurably(ctx, `DELETE FROM secret WHERE name = ?`, name)
	}
	return v.changeDurably(ctx, `REPLACE INTO secret VALUES (?, ?)`, name, value)
}
