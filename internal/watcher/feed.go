package watcher

import (
	"context"
	"fmt"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/runstate"
)

// A feed hands out a session's deliveries in order, within the loop guards. One goroutine uses it.
type feed struct {
	w       *watcher
	file    runstate.File[runstate.Cursor]
	cursor  runstate.Cursor
	queue   []protocol.Delivery // fetched, and not yet taken
	resting protocol.Activity   // what the session is between deliveries
	urgent  string              // the ID of a post that has interrupted, until it is taken

	restDetail string         // what to show beside resting
	repeats    map[string]int // how many failed turns have put each unanswered line in the conversation
	saved      bool           // whether the cursor has a file

	timetable *protocol.Timetable // nil without a schedule
}

func (w *watcher) openFeed(resting protocol.Activity) (*feed, error) {
	file := w.Folder.Cursor()
	if seat := w.grant.Run.Seat; seat != nil && w.grant.Run.Process.Restart {
		file = runstate.SeatCursor(w.Root, w.grant.Project, seat.Name)
	}
	cursor, err := file.Load()
	if err != nil {
		return nil, err
	}
	saved := cursor.Run != ""
	if saved && cursor.Run != w.Run {
		cursor.Begun = false // all else is the seat's: its mail, its ticks, and what the loop guards have counted
		cursor.Setback = runstate.Setback{}
	}
	if cursor.Remade != w.space.Remade() {
		cursor.Begun = false // What the program knew of its objective went with the old workspace.
		cursor.Remade = w.space.Remade()
	}
	if cursor.Run = w.Run; w.grant.Run.Process.Schedule == nil {
		cursor.Ticked = time.Time{}
	}
	f := &feed{w: w, file: file, cursor: cursor, resting: resting, repeats: map[string]int{}, saved: saved}
	if cursor.Setback.Trouble.Stuck() {
		f.retryNow() // Whoever had it start again may have mended the cause.
	} else if cursor.Setback.Trouble.Passing() {
		f.setBack(cursor.Setback)
	}
	return f, f.startTicking()
}

// nextInOrder waits for the delivery after the cursor, and until no guard holds it. A tick passes posts
// that are held, and waits only for the day's tokens.
func (f *feed) nextInOrder(ctx context.Context) (protocol.Delivery, error) {
	limits := f.w.grant.Run.Limits
	for ctx.Err() == nil {
		tick, err := f.dueTick(time.Now())
		if err != nil {
			return protocol.Delivery{}, err
		}
		if len(f.queue) == 0 && tick.IsZero() {
			f.show(f.resting, f.restDetail)
			err = f.untilTick(ctx, func(ctx context.Context) error { return f.fetch(ctx, false) })
		} else if until := f.w.gate.HeldUntil(); !until.IsZero() {
			err = f.hold(ctx, perDay, until)
		} else if !tick.IsZero() {
			f.w.rekey(ctx)
			return tickDelivery(tick), nil
		} else if limit, until := guard(f.cursor, f.queue[0], limits, time.Now()); limit == "" {
			f.w.rekey(ctx)
			return f.queue[0], nil
		} else {
			err = f.untilTick(ctx, func(ctx context.Context) error { return f.hold(ctx, limit, until) })
		}
		if err != nil {
			return protocol.Delivery{}, err
		}
	}
	return protocol.Delivery{}, context.Cause(ctx)
}

// fetch fills the queue anew. If the attempt has ended on the record, its orders end ctx.
func (f *feed) fetch(ctx context.Context, forPerson bool) error {
	asked := time.Now()
	answer, err := retry.Do(ctx, f.w.Log, "ask for deliveries", func() (protocol.Feed, error) {
		return f.w.Client.Feed(ctx, protocol.FeedRequest{Attempt: f.w.Attempt, After: f.cursor.After, ForPerson: forPerson})
	})
	if len(answer.Deliveries) > 0 {
		f.queue = answer.Deliveries
	} else {
		pace(ctx, asked)
	}
	return err
}

// hold says once that a guard holds the deliveries, and waits for what may release them.
func (f *feed) hold(ctx context.Context, limit string, until time.Time) error {
	limits := f.w.grant.Run.Limits
	why := fmt.Sprintf("it has had %d posts in a row from runs (`%s`). It goes on when a person posts.", limits.MaxTurnsWithoutPerson(), limit)
	switch limit {
	case perDay:
		why = fmt.Sprintf("it has spent its %d tokens for the day (`%s`). It goes on at midnight UTC.", limits.TokensPerDay, limit)
	case perHour:
		why = fmt.Sprintf("it has had %d deliveries within an hour (`%s`). It goes on at %s.",
			limits.MaxDeliveriesPerHour(), limit, until.UTC().Format("15:04 UTC"))
	}
	trouble := protocol.Trouble{Why: "it is holding posts: " + why, Until: until.UTC()}
	if trouble.Stuck() {
		trouble.Fix = "ocx post " + protocol.Short(f.w.Run) + " 'Go on.'"
	}
	if f.cursor.Held != limit {
		if err := f.tellOfHold(fmt.Sprintf("Holding posts for run %s: %s", f.w.Run, why), trouble); err != nil {
			return err
		}
		f.cursor.Held = limit
		if err := f.save(); err != nil {
			return err
		}
	}
	f.showTrouble(protocol.Blocked, "holding posts: "+why, trouble)
	if !until.IsZero() {
		return retry.Sleep(ctx, time.Until(until))
	}
	return f.fetch(ctx, true)
}

// tellOfHold notifies only of a hold that a person must end.
func (f *feed) tellOfHold(words string, trouble protocol.Trouble) error {
	if trouble.Stuck() {
		return f.w.reports.trouble(words, trouble)
	}
	return f.w.reports.note(words)
}

// taken moves the cursor past the delivery that next returned.
func (f *feed) taken(delivery protocol.Delivery) error {
	if delivery.Cause == protocol.FromClock {
		return f.ticked(time.Now())
	}
	if delivery.ID == "" { // The watcher made it itself.
		return f.save()
	}
	if delivery.ID == f.urgent {
		f.urgent = ""
	}
	f.cursor, f.queue = advance(f.cursor, delivery, time.Now()), f.queue[1:]
	return f.save()
}

// begun records that the run's own line has had its turn.
func (f *feed) begun() error {
	f.cursor.Begun = true
	return f.save()
}

func (f *feed) save() error {
	f.saved = true
	return f.w.saveWhenPossible(func() error { return f.file.Save(f.cursor) })
}

// show tells the server what the session is doing, without waiting for it.
func (f *feed) show(activity protocol.Activity, detail string) {
	f.showTrouble(activity, detail, protocol.Trouble{})
}

func (f *feed) showTrouble(activity protocol.Activity, detail string, trouble protocol.Trouble) {
	// Lines that wait out a setback are on this machine alone. If the server took them for given, they
	// would not follow the session to another.
	answered := f.cursor.Setback.Trouble.Why == "" || len(f.cursor.Unanswered) == 0
	f.w.progress.tell(func(p *protocol.Progress) {
		p.Activity = activity
		p.Detail = detail
		p.Trouble = trouble
		if answered {
			p.Delivery = f.cursor.After
		}
	})
}

// showWork says that the session works on a delivery. A turn may be the end of its setback.
func (f *feed) showWork(d protocol.Delivery) {
	f.show(protocol.Working, "")
	if d.Control != protocol.Compact && d.Control != protocol.Clear {
		f.w.progress.tellOfSetback(protocol.Trouble{})
	}
}
