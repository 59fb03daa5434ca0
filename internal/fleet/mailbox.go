package fleet

import (
	"context"
	"fmt"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// seatKey is the once-only key of what follows a post in a seat's line. Under "" is its thread's first.
func seatKey(seat, after string) string { return fmt.Sprintf("seat/%s/%s", seat, after) }

// Mailbox returns the thread of a session that has never started, and begins it if need be. The session's
// first run is sent there, and is given what has come before it.
func Mailbox(ctx context.Context, call *tool.Call, seat string) (place record.Place, err error) {
	r := record.Of(call)
	server, err := r.Server(ctx, call.DryRun)
	if err != nil {
		return place, err
	}
	err = call.Change("begin the thread of "+seat, func() (err error) {
		thread := r.NewThread(server, seat, "Mail waits here for the first start of "+protocol.Inline(seat)+".")
		place.ID, err = r.WriteOnce(ctx, seatKey(seat, ""), server, thread)
		return err
	})
	return place, err
}
