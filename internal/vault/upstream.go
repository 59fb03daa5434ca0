package vault

import (
	"context"

	"ocx/internal/store"
)

// UpstreamLogin returns what stood before the @ in the URL of the project's git upstream, or "".
func (v *Vault) UpstreamLogin(ctx context.Context) (string, error) {
	return store.One[string](ctx, v.db, `SELECT userinfo FROM upstream`)
}

// SetUpstreamLogin keeps that text. The one before is wiped from the file.
func (v *Vault) SetUpstreamLogin(ctx context.Context, userinfo string) error {
	return v.changeDurably(ctx, `REPLACE INTO upstream(rowid, userinfo) VALUES (1, ?)`, userinfo)
}
