package land

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// mayClose refuses, before anything has landed, a --close that could not be carried out.
func (l *landing) mayClose() error {
	switch run := l.work.Run; {
	case !l.Close:
		return nil
	case run.Hash == "":
		return tool.Errorf(tool.Invalid, "no run sent %s, so there is nothing to close; leave out --close", l.work.name)
	case run.State.Phase == protocol.Over:
		return nil
	default:
		return record.Refusal(authority.MayStop(l.caller, run.Run))
	}
}

// wrapUp tells the run's thread and, with --close, ends what is still open. It is safe to repeat.
func (l *landing) wrapUp(ctx context.Context) error {
	r, run := l.record, l.work.Run
	if run.Hash == "" {
		return nil
	}
	text := fmt.Sprintf("%s%s on trunk as [%s](/info/%s).", record.Landed, run.Hash, protocol.Short(l.result.Checkin), l.result.Checkin)
	note, what := r.NewReply(l.caller, run.Place, run.Hash, text), "say so where the run is"
	if l.Close && run.Place.Ticket {
		status, err := r.Repo.TicketStatus(ctx, run.Place.ID)
		if err != nil {
			return err
		}
		if !slices.Contains([]string{"closed", "fixed", "resolved"}, strings.ToLower(status)) {
			note.Fields = append(note.Fields, artifact.Field{Name: "status", Value: "Closed"}, artifact.Field{Name: "resolution", Value: "Fixed"})
			l.result.Closed, what = run.Place.ID, "close ticket "+protocol.Short(run.Place.ID)
		}
	}
	if !l.result.Already || l.result.Closed != "" {
		if _, err := r.Send(ctx, l.call, l.caller, what, note); err != nil {
			return err
		}
	}
	if l.result.Stopped = l.Close && run.State.Phase != protocol.Over; l.result.Stopped {
		return tool.Local(l.call).Call(ctx, "stop", map[string]string{"run": run.Hash}, nil)
	}
	return nil
}
