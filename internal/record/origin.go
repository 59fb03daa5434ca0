package record

import (
	"context"

	"ocx/internal/authority"
	"ocx/internal/vault"
)

// Judge keeps a judgment, in place of the Sitting's own method, so that none names a user who only ran
// `fossil pull`. What a pull brought has no sender. A pulled check-in is still the project's code, and
// counts as one from git does.
func (c *court) Judge(ctx context.Context, j vault.Judgment) error {
	if party := j.Sender.Party; party == "" || party == authority.History || party == authority.Import {
		return c.Sitting.Judge(ctx, j)
	}
	sent, err := c.repo.SentByItsUser(ctx, j.Hash)
	if err != nil {
		return err
	}
	if !sent {
		j.Sender = authority.Sender{}
		if j.Event == "ci" {
			j.Sender.Party = authority.Import
		}
	}
	return c.Sitting.Judge(ctx, j)
}
