package fossil

import (
	"context"
	"strconv"
	"time"

	"ocx/internal/fossil/xfer"
)

// RemoveUnversioned removes files, with login as the sender. Clones drop theirs when they next sync them.
func (r *Repo) RemoveUnversioned(ctx context.Context, login string, files []Unversioned) error {
	const noHash, deleted = "-", "1"
	var cards []xfer.Card
	for _, file := range files {
		mtime := max(time.Now().Unix(), file.Mtime+1)
		cards = append(cards, xfer.Card{Name: "uvfile", Args: []string{file.Name, strconv.FormatInt(mtime, 10), noHash, "0", deleted}})
	}
	return r.pushCards(ctx, login, cards)
}
