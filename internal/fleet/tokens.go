package fleet

import (
	"context"

	"ocx/internal/record"
	"ocx/internal/tool"
)

// spentSinceRenewal returns the tokens that count against a session's limits.tokens: those of every run that
// it has had since an admin last agreed to restart it. A bot can have a new run unasked, by a clear or by `fleet up`.
func spentSinceRenewal(ctx context.Context, r *record.Record, b Bot, session string) (tokens int64, err error) {
	runs, err := r.Holders(ctx, b.Seat(session))
	for _, run := range runs {
		if run.Seat.Restarts < b.Sessions[session].Renewed {
			continue
		}
		spent, err := r.SpentUnder(ctx, run.Hash)
		if err != nil {
			return 0, err
		}
		tokens += spent.Total
	}
	return tokens, err
}

// tokensLeft returns the limit for a session's next run, given its pattern's. Zero is none.
func tokensLeft(ctx context.Context, r *record.Record, b Bot, session string, limit int64) (int64, error) {
	if limit == 0 {
		return 0, nil
	}
	spent, err := spentSinceRenewal(ctx, r, b, session)
	if err == nil && spent >= limit {
		err = tool.Errorf(tool.Refused, "%s has spent its %d tokens, and only a restart renews them", b.Seat(session), limit).
			WithFix("ocx restart %s", b.Seat(session))
	}
	return limit - spent, err
}
