package fossil

import (
	"context"
	"fmt"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/xfer"
)

// LockLeaf takes the lock that `fossil commit` takes on its parent, so that no other client commits
// on top of the check-in meanwhile. If another has it, LockLeaf returns that one's login. Callers that
// give the same client name share the lock. It ends when the check-in has a child, or after a minute.
func (r *Repo) LockLeaf(ctx context.Context, login, client, checkin string) (holder string, err error) {
	reply, err := r.Pull(ctx, login, []xfer.Card{{Name: "pragma", Args: []string{"ci-lock", checkin, artifact.Hash([]byte(client))}}})
	if err != nil {
		return "", err
	}
	cards, err := xfer.Decode(reply, xfer.TypeDebug, len(reply))
	for _, c := range cards {
		switch {
		case c.Name == "error":
			return "", fmt.Errorf("locking check-in %s: %s", checkin, c.Text())
		case c.Name == "pragma" && len(c.Args) > 1 && c.Args[0] == "ci-lock-fail":
			return artifact.Unescape(c.Args[1]), nil
		}
	}
	return "", err
}
