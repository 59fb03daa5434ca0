package fleet

import (
	"context"

	"ocx/internal/record"
	"ocx/internal/tool"
)

// Manages reports whether a caller is an admin, or holds M.
func Manages(c tool.Caller) bool { return c.Has("asM") }

// MayTend admits whoever [Manages], and the bot itself: one of its standing sessions, from inside its run.
func MayTend(ctx context.Context, call *tool.Call, bot string) error {
	if Manages(call.Caller) {
		return nil
	}
	if call.Caller.Run != "" && call.Caller.Login == bot {
		run, err := record.Of(call).Run(ctx, call.Caller.Run)
		if err != nil || run.Seat.Name != "" && run.Seat.Role == "" {
			return err
		}
	}
	return tool.Errorf(tool.Refused, "only the bot itself, the manager or an admin may do that").WithFix("ocx message send %s TEXT", Manager)
}
