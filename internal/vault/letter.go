package vault

import (
	"context"

	"ocx/internal/store"
)

// Letter is one of OCX's own capability letters, and a login that has held it.
type Letter struct{ Login, Letter string }

// Letters returns every letter that has been held, and not taken away on purpose.
func (v *Vault) Letters(ctx context.Context) ([]Letter, error) {
	return store.Rows(ctx, v.db, func(l *Letter) []any { return []any{&l.Login, &l.Letter} }, `SELECT login, letter FROM letter ORDER BY 1, 2`)
}

// RememberLetter notes that a letter is held.
func (v *Vault) RememberLetter(ctx context.Context, l Letter) error {
	return v.db.Change(ctx, `INSERT OR IGNORE INTO letter VALUES (?, ?)`, l.Login, l.Letter)
}

// ForgetLetter notes that a letter was taken away on purpose.
func (v *Vault) ForgetLetter(ctx context.Context, l Letter) error {
	return v.db.Change(ctx, `DELETE FROM letter WHERE login = ? AND letter = ?`, l.Login, l.Letter)
}
