package watcher

import (
	"time"

	"ocx/internal/protocol"
	"ocx/internal/runstate"
)

// The loop guards, by the names of their limits.
const (
	withoutPerson = "turns_without_person"
	perDay        = "tokens_per_day"
	perHour       = "deliveries_per_hour"
)

// guard returns the limit that holds a delivery back, or "". For the hourly one it says until when.
func guard(c runstate.Cursor, d protocol.Delivery, limits protocol.Limits, now time.Time) (limit string, until time.Time) {
	switch until := c.Hour.Add(time.Hour); {
	case d.Cause == protocol.FromEvent:
	case c.InHour >= limits.MaxDeliveriesPerHour() && now.Before(until):
		return perHour, until
	case d.Cause == protocol.FromRun && !d.PersonAhead && c.FromRuns >= limits.MaxTurnsWithoutPerson():
		return withoutPerson, time.Time{}
	}
	return "", time.Time{}
}

// advance returns the cursor after a delivery was taken.
func advance(c runstate.Cursor, d protocol.Delivery, now time.Time) runstate.Cursor {
	c.After = d.ID
	if d.Cause == protocol.FromEvent {
		return c
	}
	if now.Sub(c.Hour) >= time.Hour {
		c.Hour, c.InHour = now, 0
	}
	c.InHour, c.FromRuns, c.Held = c.InHour+1, c.FromRuns+1, ""
	if d.Cause == protocol.FromPerson {
		c.FromRuns = 0
	}
	return c
}
