package record

import (
	"context"
	"slices"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/vault"
)

// Spent returns the tokens that count against a run's limits. In a standing seat, the day's include those
// of the runs before it: otherwise a session could have them again by clearing itself.
func (r *Record) Spent(ctx context.Context, hash string) (protocol.Spent, error) {
	spent, err := r.SpentUnder(ctx, hash)
	if err != nil {
		return spent, err
	}
	for midnight := time.Now().Truncate(24 * time.Hour); ; {
		run, _, err := r.view().run(ctx, hash)
		if hash = run.Follows; hash == "" || !run.Restart || run.Sent.Add(maxPatience).Before(midnight) {
			return spent, err
		}
		earlier, err := r.SpentUnder(ctx, hash)
		if spent.Today += earlier.Today; err != nil {
			return spent, err
		}
	}
}

// SpentUnder returns the tokens that a run and the runs under it have used: a child spends its parent's.
func (r *Record) SpentUnder(ctx context.Context, run string) (spent protocol.Spent, err error) {
	family, err := r.view().family(ctx, run)
	for _, member := range family {
		spendings, err := r.Vault.Spendings(ctx, member, "")
		if err != nil {
			return spent, err
		}
		for _, s := range spendings {
			if spent.Total += s.Tokens(); s.Day == vault.Day(time.Now()) {
				spent.Today += s.Tokens()
			}
		}
	}
	return spent, err
}

// budget tells a gate what its run has spent, and lowers its limits to what its ancestors have left.
func (r *Record) budget(ctx context.Context, run Run, g *protocol.Grant) error {
	line, err := r.view().lineage(ctx, run)
	for i, above := range line {
		if i > 0 && above.Tokens == 0 && above.TokensPerDay == 0 {
			continue
		}
		spent, err := r.Spent(ctx, above.Hash)
		if err != nil {
			return err
		}
		if i == 0 {
			g.Spent = spent
		}
		lower(&g.Run.Limits.Tokens, &g.Spent.Total, above.Tokens, spent.Total)
		lower(&g.Run.Limits.TokensPerDay, &g.Spent.Today, above.TokensPerDay, spent.Today)
	}
	return err
}

// lower replaces a limit, and what has been spent of it, by another that has less left.
func lower(limit, spent *int64, otherLimit, otherSpent int64) {
	if otherLimit > 0 && (*limit == 0 || otherLimit-otherSpent < *limit-*spent) {
		*limit, *spent = otherLimit, otherSpent
	}
}

// exhausted reports whether the tokens of a run, or of one above it, are used up. Each gate counts
// only its own calls, so it is the server that sees a family reach its limit together.
func (r *Record) exhausted(ctx context.Context, run Run) (bool, error) {
	line, err := r.view().lineage(ctx, run)
	for _, above := range line {
		if above.Tokens == 0 {
			continue
		}
		if spent, err := r.SpentUnder(ctx, above.Hash); err != nil || spent.Total >= above.Tokens {
			return err == nil, err
		}
	}
	return false, err
}

// spend books an attempt's tokens, and has each run that shares a budget with it look at its orders.
func (r *Record) spend(ctx context.Context, run Run, a protocol.Attempt, totals []protocol.Usage) error {
	if err := r.Vault.Spend(ctx, a, totals, time.Now()); err != nil || len(totals) == 0 {
		return err
	}
	line, err := r.view().lineage(ctx, run)
	if err != nil {
		return err
	}
	family, err := r.view().family(ctx, line[len(line)-1].Hash)
	topics := map[string]bool{}
	for _, member := range family {
		topics[member] = len(family) > 1
	}
	r.waits.wake(topics, false)
	return err
}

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
