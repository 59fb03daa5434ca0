package fossil

import "context"

// SentByItsUser reports whether the user on an artifact's receipt really sent it: by a push that the user
// signed, or by writing it in this repository, on one of Fossil's pages or with a command.
//
// Fossil also puts a user on the receipt of what `fossil pull`, `bundle import` or an unsigned push brings:
// whoever ran the command, or the first admin. Nothing marks those receipts, so this goes by the marks of
// the others. A signed push leaves its nonce, and what is written here is listed as unsent. Fossil does not
// list a tag so, and empties the list when this repository itself pushes; both then err toward no.
func (r *Repo) SentByItsUser(ctx context.Context, hash string) (bool, error) {
	return value[bool](ctx, r.read, `
		SELECT EXISTS(SELECT 1 FROM blob b WHERE b.uuid = ? AND (
			EXISTS(SELECT 1 FROM rcvfrom r WHERE r.rcvid = b.rcvid AND r.nonce IS NOT NULL) OR
			EXISTS(SELECT 1 FROM unsent WHERE unsent.rid = b.rid)))`, hash)
}
