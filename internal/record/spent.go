package record

import (
	"context"

	"ocx/internal/protocol"
)

// Spent returns the tokens that count against a run's limits.
func (r *Record) Spent(ctx context.Context, run string) (protocol.Spent, error) {
	return r.spent(ctx, run)
}
