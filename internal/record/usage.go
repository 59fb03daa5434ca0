package record

import (
	"context"
	"slices"
	"time"

	"ocx/internal/vault"
)

// Spendings returns what one run, or every run, has spent from a day on. A run that could have
// reached a model past its gate's services has an entry with no calls, so that it is not taken for free.
func (r *Record) Spendings(ctx context.Context, only string, from time.Time) ([]vault.Spending, error) {
	spendings, err := r.Vault.Spendings(ctx, only, vault.Day(from))
	if err != nil {
		return nil, err
	}
	networked, err := r.view().runs(ctx, `WHERE run ->> 'networked' AND ?1 IN ('', hash) AND (open OR run ->> '$.state.since' >= ?2)`, only, vault.Day(from))
	for _, run := range networked {
		if run.State.User != "" && !slices.ContainsFunc(spendings, func(s vault.Spending) bool { return s.Run == run.Hash }) {
			spendings = append(spendings, vault.Spending{Run: run.Hash, Day: max(vault.Day(run.Sent), vault.Day(from))})
		}
	}
	return spendings, err
}
