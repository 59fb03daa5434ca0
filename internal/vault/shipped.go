package vault

import (
	"context"

	"ocx/internal/store"
)

// Ship notes that a version of a page is OCX's own text, which a later release may replace.
func (v *Vault) Ship(ctx context.Context, hash string) error {
	return v.db.Change(ctx, `INSERT OR IGNORE INTO shipped VALUES (?)`, hash)
}

// Shipped reports whether Ship was called for a version.
func (v *Vault) Shipped(ctx context.Context, hash string) (bool, error) {
	return store.One[bool](ctx, v.db, `SELECT 1 FROM shipped WHERE hash = ?`, hash)
}
