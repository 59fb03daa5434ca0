// Package runs holds the tools that send runs, end them, and say where they stand.
package runs

import (
	"context"

	"ocx/internal/authority"
	"ocx/internal/record"
	"ocx/internal/tool"
)

const group = "Runs"

// readable finds a run, if the caller may read where it is.
func readable(ctx context.Context, call *tool.Call, name string) (record.Run, authority.Sender, error) {
	r, s, err := record.For(ctx, call)
	if err != nil {
		return record.Run{}, s, err
	}
	run, err := r.Run(ctx, name)
	if err != nil {
		return run, s, err
	}
	return run, s, record.Refusal(authority.MayRead(s, run.Place.Ticket))
}

// stoppable finds a run, if the caller may stop or resume it.
func stoppable(ctx context.Context, call *tool.Call, name string) (record.Run, authority.Sender, error) {
	run, s, err := readable(ctx, call, name)
	if err != nil {
		return run, s, err
	}
	return run, s, record.Refusal(authority.MayStop(s, run.Run))
}
