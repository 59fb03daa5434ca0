package watcher

import (
	"context"
	"time"

	"ocx/internal/protocol"
)

// Ticks come from the node's own clock, and are in no queue. All that is kept of them is the
// time up to which they have been given.

// maxSetBack is how far the machine's clock may be set back without a tick coming again. Past that,
// it was wrong before, and waiting for it to catch up would silence the schedule.
const maxSetBack = 24 * time.Hour

// startTicking reads the run's schedule, if it has one. Ticks are owed from now on, unless an earlier
// attempt or the run that this one replaced had the same schedule.
func (f *feed) startTicking() error {
	schedule := f.w.grant.Run.Process.Schedule
	if schedule == nil {
		return nil
	}
	timetable, err := schedule.Timetable()
	if f.timetable = &timetable; err != nil || !f.cursor.Ticked.IsZero() && f.cursor.Schedule == *schedule {
		return err
	}
	f.cursor.Schedule = *schedule
	return f.ticked(time.Now())
}

// dueTick returns the tick to give now, or the zero time.
func (f *feed) dueTick(now time.Time) (time.Time, error) {
	if f.timetable == nil {
		return time.Time{}, nil
	}
	if f.cursor.Ticked.Sub(now) > maxSetBack {
		return time.Time{}, f.ticked(now)
	}
	return f.timetable.Due(f.cursor.Ticked, now), nil
}

// ticked records that no tick up to now is owed. That covers those which fell due while the last one
// was being worked on, so a slow job leaves room for posts.
func (f *feed) ticked(now time.Time) error {
	f.cursor.Ticked = now.UTC()
	return f.save()
}

// untilTick does a wait, and cuts it short when a tick falls due. A timer does not notice a suspended
// machine or a clock being set, so it is not trusted for long.
func (f *feed) untilTick(ctx context.Context, wait func(context.Context) error) error {
	if f.timetable == nil {
		return wait(ctx)
	}
	patience := 2 * protocol.LongPoll
	if next := f.timetable.Next(f.cursor.Ticked); !next.IsZero() {
		patience = min(patience, time.Until(next))
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := wait(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

func tickDelivery(at time.Time) protocol.Delivery {
	return protocol.Delivery{Line: protocol.TickLine(at), Cause: protocol.FromClock}
}
