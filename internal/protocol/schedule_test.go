package protocol

import (
	"strings"
	"testing"
	"time"
)

func timetable(t *testing.T, cron, zone string) Timetable {
	t.Helper()
	table, err := Schedule{cron, zone}.Timetable()
	if err != nil {
		t.Fatal(err)
	}
	return table
}

const minuteInZone = "2006-01-02T15:04Z07:00"

func moment(t *testing.T, s string) time.Time {
	t.Helper()
	at, err := time.Parse(minuteInZone, s)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func TestNextTick(t *testing.T) {
	for _, c := range []struct{ name, cron, zone, times string }{
		{"weekdays", "30 4 * * MON-fri", "", "2027-01-01T04:30Z 2027-01-04T04:30Z 2027-01-05T04:30Z"},
		{"a skipped hour", "30 2 * * *", "Europe/Berlin", "2027-03-27T02:30+01:00 2027-03-28T03:00+02:00 2027-03-29T02:30+02:00"},
		{"two in a skipped hour", "0,30 2,3 * * *", "Europe/Berlin", "2027-03-28T01:00+01:00 2027-03-28T03:00+02:00 2027-03-28T03:30+02:00"},
		{"a repeated hour", "30 2 * * *", "Europe/Berlin", "2027-10-30T02:30+02:00 2027-10-31T02:30+02:00 2027-11-01T02:30+01:00"},
		{"from its second round", "30 1 * * *", "America/New_York", "2027-11-07T01:10-05:00 2027-11-08T01:30-05:00"},
		{"a skipped midnight", "@daily", "America/Santiago", "2027-09-04T00:00-04:00 2027-09-05T01:00-03:00 2027-09-06T00:00-03:00"},
		{"half an hour skipped", "15 2 * * *", "Australia/Lord_Howe", "2027-10-02T02:15+10:30 2027-10-03T02:30+11:00 2027-10-04T02:15+11:00"},
		{"hourly, going back", "30 * * * *", "Europe/Berlin", "2027-10-31T01:30+02:00 2027-10-31T02:30+02:00 2027-10-31T02:30+01:00 2027-10-31T03:30+01:00"},
		{"hourly, going on", "30 * * * *", "Europe/Berlin", "2027-03-28T01:30+01:00 2027-03-28T03:30+02:00"},
		{"a leap day", "0 0 29 2 *", "UTC", "2027-01-01T00:00Z 2028-02-29T00:00Z 2032-02-29T00:00Z"},
	} {
		table, times := timetable(t, c.cron, c.zone), strings.Fields(c.times)
		for i, want := range times[1:] {
			if got := table.Next(moment(t, times[i])).Format(minuteInZone); got != want {
				t.Errorf("%s: after %s comes %s, want %s", c.name, times[i], got, want)
			}
		}
	}
}

func TestDueTick(t *testing.T) {
	for _, c := range []struct{ name, cron, since, now, want string }{
		{"not yet", "0 4 * * *", "2027-01-01T04:00Z", "2027-01-02T03:59Z", "0001-01-01T00:00Z"},
		{"on the minute", "0 4 * * *", "2027-01-01T04:00Z", "2027-01-02T04:00Z", "2027-01-02T04:00Z"},
		{"weeks missed", "0 4 * * mon", "2027-01-01T04:00Z", "2027-01-29T12:00Z", "2027-01-25T04:00Z"},
		{"decades missed", "* * * * *", "1970-01-01T00:00Z", "2027-01-29T12:00Z", "2027-01-29T12:00Z"},
		{"the clock was set back", "0 4 * * *", "2027-01-02T04:00Z", "2027-01-02T03:30Z", "0001-01-01T00:00Z"},
	} {
		if got := timetable(t, c.cron, "").Due(moment(t, c.since), moment(t, c.now)).Format(minuteInZone); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestBadSchedules(t *testing.T) {
	for s, want := range map[Schedule]string{
		{"", ""}:                  "cron: empty",
		{"* * * * * *", ""}:       "exactly 5 fields",
		{"61 * * * *", ""}:        "above maximum",
		{"0 0 30 2 *", ""}:        "no day that exists",
		{"@every 1s", ""}:         "write minute, hour",
		{"TZ=UTC", ""}:            `in "zone"`,
		{"@daily", "Local"}:       "no time zone",
		{"@daily", "Mars/Crater"}: "no time zone",
	} {
		if _, err := s.Timetable(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", s, err, want)
		}
	}
}
