package fossil

import "context"

// CopyTo writes the repository, as it stands at one moment, to a new file. Unlike a clone, the copy
// has the receipts, the users and what awaits a moderator. Writers go on meanwhile.
func (r *Repo) CopyTo(ctx context.Context, path string) error {
	_, err := r.read.ExecContext(ctx, `VACUUM INTO ?`, path)
	return about("copying", r.Path, err)
}

// Received reports whether an artifact has ever come, even if it is incomplete or has been shunned.
func (r *Repo) Received(ctx context.Context, hash string) (bool, error) {
	return value[bool](ctx, r.read, `SELECT EXISTS(SELECT 1 FROM blob WHERE uuid = ?1 AND size >= 0) OR EXISTS(SELECT 1 FROM shun WHERE uuid = ?1)`, hash)
}

// Holders returns the users and categories whose own letters include any of these.
func (r *Repo) Holders(ctx context.Context, letters string) ([]User, error) {
	return r.users(ctx, `cap GLOB ?`, "*["+letters+"]*")
}
