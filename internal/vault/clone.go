package vault

import (
	"context"

	"ocx/internal/store"
)

// AdoptClone notes a code by which clients knew a node's clone before OCX served the project.
func (v *Vault) AdoptClone(ctx context.Context, node, code string) error {
	return v.db.Change(ctx, `INSERT OR IGNORE INTO old_clone VALUES (?, ?)`, node, code)
}

// OldClone reports whether [Vault.AdoptClone] was given that node and code.
func (v *Vault) OldClone(ctx context.Context, node, code string) (bool, error) {
	return store.One[bool](ctx, v.db, `SELECT 1 FROM old_clone WHERE node = ? AND code = ?`, node, code)
}

// History returns the last receipt from before OCX first served the project.
func (v *Vault) History(ctx context.Context) (int64, error) {
	history, _, err := Sitting{v.db}.Receipts(ctx)
	return history, err
}
