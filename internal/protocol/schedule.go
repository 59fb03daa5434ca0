package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // for hosts that have none; it is read only when a zone is looked up

	"github.com/robfig/cron/v3"
)

// Schedule says when a session is given a tick.
type Schedule struct {
	Cron string `json:"cron" doc:"minute, hour, day, month and weekday, such as 30 4 * * mon-fri"`
	Zone string `json:"zone,omitempty" doc:"whose clocks it follows, such as Europe/Berlin; by default UTC"`
}

// A Timetable is a schedule that has been read.
type Timetable struct {
	fields cron.SpecSchedule
	zone   *time.Location
}

// Timetable reads the schedule.
func (s Schedule) Timetable() (Timetable, error) {
	const advice = `write minute, hour, day, month and weekday, such as "30 4 * * mon-fri"`
	zone, err := time.LoadLocation(s.Zone)
	if err != nil || zone == time.Local { // which would differ from node to node
		return Timetable{}, fmt.Errorf(`zone: %q is no time zone; write one such as "Europe/Berlin" or "UTC"`, s.Zone)
	}
	if strings.Contains(s.Cron, "=") {
		return Timetable{}, errors.New(`cron: put the time zone in "zone"`)
	}
	parsed, err := cron.ParseStandard(strings.ToLower(strings.TrimSpace(s.Cron)))
	if err != nil {
		return Timetable{}, fmt.Errorf("cron: %w; %s", err, advice)
	}
	fields, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return Timetable{}, errors.New("cron: " + advice)
	}
	if fields.Next(time.Unix(0, 0).UTC()).IsZero() {
		return Timetable{}, fmt.Errorf("cron: %q names no day that exists; %s", s.Cron, advice)
	}
	return Timetable{*fields, zone}, nil
}

func (p Process) checkSchedule() error {
	if p.Schedule == nil {
		return nil
	}
	if !p.Session {
		return errors.New(`process.schedule is for a session; add "session": true`)
	}
	if _, err := p.Schedule.Timetable(); err != nil {
		return fmt.Errorf("process.schedule.%w", err)
	}
	return nil
}

// Next returns the first tick after a time, or the zero time if five years hold none.
//
// A schedule for every hour keeps its pace when the clocks change. One that names hours ticks once for
// each: the first time that the clocks show it, or when they jump over it.
func (t Timetable) Next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	if t.fields.Hour&everyHour == everyHour {
		return t.fields.Next(after.In(t.zone))
	}
	for face := t.fields.Next(t.face(after)); !face.IsZero(); face = t.fields.Next(face) {
		if at := t.reached(face); at.After(after) {
			return at
		}
	}
	return time.Time{}
}

// face returns what the zone's clocks show at a moment, as a time in UTC, where no hour is skipped or repeated.
func (t Timetable) face(at time.Time) time.Time {
	_, offset := at.In(t.zone).Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// reached returns the first moment at which the clocks show face, or anything later.
func (t Timetable) reached(face time.Time) time.Time {
	offset := func(at time.Time) time.Duration { return t.face(at).Sub(at) }
	at := face.Add(-max(offset(face.AddDate(0, 0, -1)), offset(face.AddDate(0, 0, 1))))
	for t.face(at).Before(face) {
		at = at.Add(time.Minute)
	}
	return at.In(t.zone)
}

// Due returns the one tick that stands for all those after since and up to now: the last of them.
// If there are none, it returns the zero time.
func (t Timetable) Due(since, now time.Time) (due time.Time) {
	// Looking at the last day first spares a long absence from being walked minute by minute.
	if dayAgo := now.AddDate(0, 0, -1); since.Before(dayAgo) {
		due = t.Due(dayAgo, now)
	}
	for at := t.Next(cmp.Or(due, since)); !at.IsZero() && !at.After(now); at = t.Next(at) {
		due = at
	}
	return due
}
