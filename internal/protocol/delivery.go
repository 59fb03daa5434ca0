package protocol

import (
	"bytes"
	"time"
)

// Cause is what a delivery comes from, as the loop guards count it.
type Cause string

// The causes. A person resets turns_without_person, and a run adds to it. Both count toward
// deliveries_per_hour. An event, such as another run's end, counts toward neither; nor does a tick of
// the clock, which the watcher makes itself.
const (
	FromPerson Cause = "person"
	FromRun    Cause = "run"
	FromEvent  Cause = "event"
	FromClock  Cause = "clock"
)

// Delivery is one line for a session's input.
type Delivery struct {
	ID          string  `json:"id"`
	Line        string  `json:"line"` // without its newline
	Cause       Cause   `json:"cause"`
	PersonAhead bool    `json:"person_ahead,omitempty"` // a person posted later, so turns_without_person does not hold it
	Control     Control `json:"control,omitempty"`
}

// RunLine returns the first line of every run's input.
func RunLine(run, objective string) string {
	return line(struct {
		Run       string `json:"run"`
		Objective string `json:"objective"`
	}{run, objective})
}

// PostLine returns the line that gives a session a post.
func PostLine(post, from, text string) string {
	return line(struct {
		Post string `json:"post"`
		From string `json:"from"`
		Text string `json:"text"`
	}{post, from, text})
}

// CheckinLine returns the line that gives a session a check-in.
func CheckinLine(checkin, branch, from, comment string) string {
	return line(struct {
		Checkin string `json:"checkin"`
		Branch  string `json:"branch"`
		From    string `json:"from"`
		Comment string `json:"comment"`
	}{checkin, branch, from, comment})
}

// VerdictLine returns the line that tells a session that a check-in of its own has failed.
func VerdictLine(tag, checkin, from, text string) string {
	return line(struct {
		Verdict string `json:"verdict"`
		Checkin string `json:"checkin"`
		From    string `json:"from"`
		Text    string `json:"text"`
	}{tag, checkin, from, text})
}

// TickLine returns the line that gives a session a tick.
func TickLine(at time.Time) string {
	return line(struct {
		Tick string `json:"tick"`
	}{at.UTC().Format(time.RFC3339)})
}

// line escapes @, because some agents read the file that @/a/path names, even inside a JSON string.
func line(v any) string {
	return string(bytes.ReplaceAll(marshal(v), []byte("@"), []byte(`\u0040`)))
}
