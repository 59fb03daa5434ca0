package protocol

import (
	"bytes"
	"encoding/json"
	"strings"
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

// NoticeLine returns a line in which the node itself tells an agent something. Earlier are lines that
// it has dealt with, and needs only to know of.
func NoticeLine(text string, earlier ...json.RawMessage) string {
	return line(struct {
		Notice  string            `json:"notice"`
		Earlier []json.RawMessage `json:"earlier,omitempty"`
	}{text, earlier})
}

// IsTick reports whether a line is a tick.
func IsTick(line string) bool { return strings.HasPrefix(line, `{"tick":`) }

// IsNotice reports whether a line is a notice.
func IsNotice(line string) bool { return strings.HasPrefix(line, `{"notice":`) }

// Abridge returns a line whose post, objective or notice is cut to about limit bytes. Any other stays as it is.
func Abridge(whole string, limit int) string {
	var given struct{ Run, Objective, Post, From, Text, Notice string }
	if len(whole) <= limit || json.Unmarshal([]byte(whole), &given) != nil {
		return whole
	}
	cut := func(text, of string) string {
		if len(text) <= limit {
			return text
		}
		return strings.ToValidUTF8(text[:limit], "") + "\n[Cut here. `ocx thread " + of + "` shows the whole.]"
	}
	switch {
	case given.Post != "":
		return PostLine(given.Post, given.From, cut(given.Text, given.Post))
	case given.Run != "":
		return RunLine(given.Run, cut(given.Objective, given.Run))
	case given.Notice != "":
		return NoticeLine(given.Notice)
	}
	return whole
}

// line escapes @, because some agents read the file that @/a/path names, even inside a JSON string.
func line(v any) string {
	return string(bytes.ReplaceAll(marshal(v), []byte("@"), []byte(`\u0040`)))
}
