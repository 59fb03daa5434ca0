package fossil

import (
	"context"
	"crypto/sha1"
	"fmt"
)

// WouldHold returns the letters that Fossil would grant a new user with these own ones.
func (r *Repo) WouldHold(ctx context.Context, own string) (Letters, error) {
	rows, err := r.users(ctx, `0`)
	lent := categories{}
	for _, category := range rows {
		lent[category.Login] = category.Own
	}
	return lent.enforced("", own), err
}

// Signed reports whether the nonce and signature of a sync's login card were made with login's password.
func (r *Repo) Signed(ctx context.Context, login, nonce, signature string) bool {
	secret, err := value[string](ctx, r.read, `SELECT pw FROM user WHERE login = ? AND `+canLogIn, login)
	return err == nil && equal(signature, fmt.Sprintf("%x", sha1.Sum([]byte(nonce+secret))))
}
