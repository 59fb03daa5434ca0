// Package protocol is what OCX says on the record and between machines: messages, patterns, the
// states of a run, deliveries, and the calls that a node makes. It is pure: no file, clock or network.
//
// A message is a JSON block that ends a forum post or a ticket change. Versions 1 and 2 are read
// into the same types; version 2 is written. Readers skip what they do not know, with one
// exception: an unknown key in a run's layers refuses the run, because it might be a limit.
//
// Nothing here says whether a message counts. That depends on who sent it: see package authority.
package protocol

import (
	"encoding/json"
	"strings"
)

// Limits on input.
const (
	MaxPost       = 4 << 20
	MaxPattern    = 256 << 10
	MaxNesting    = 64
	MaxSharedFile = 256 << 20
	// MaxSync bounds one request of a run's sync, before and after it is inflated: the largest file, and room beside it.
	MaxSync = MaxSharedFile + 32<<20
)

// MessageTag is the raw tag that OCX puts on each message it writes. Other clients write none.
const MessageTag = "ocx-message"

// Kind is what a message is.
type Kind string

// The kinds of message.
const (
	KindRun      Kind = "run"
	KindStarted  Kind = "started"
	KindEnded    Kind = "ended"
	KindStop     Kind = "stop"
	KindResume   Kind = "resume"
	KindQuestion Kind = "question"
	KindDecision Kind = "decision"
)

// Message is a version 2 message. Exactly one of its bodies is set, or else its control or its trouble.
type Message struct {
	OCX   int    `json:"ocx" doc:"the version of the protocol"`
	To    string `json:"to,omitempty" doc:"the login of a run's node, or of the user a question is for"`
	Clone string `json:"clone,omitempty" doc:"the one machine, among those signed in as the node, that may take the run"`
	Re    string `json:"re,omitempty" doc:"the full hash of the run or question that this is about"`

	Control Control  `json:"control,omitempty" doc:"in a message with no body, for a run's watcher: interrupt, compact, clear or retry"`
	Trouble *Trouble `json:"trouble,omitempty" doc:"in a message with no body, from a run's node: why the run is not getting on"`
	Cap     *Cap     `json:"cap,omitempty" doc:"from the server: the cap on spending that a warning or a question is about"`

	Run      json.RawMessage `json:"run,omitempty"` // unparsed, so that a broken run is still a run to refuse
	Started  *Started        `json:"started,omitempty"`
	Ended    *Ended          `json:"ended,omitempty"`
	Stop     *Stop           `json:"stop,omitempty"`
	Resume   *struct{}       `json:"resume,omitempty"`
	Question *Question       `json:"question,omitempty"`
	Decision *Decision       `json:"decision,omitempty"`
}

// Started says that a node took a run.
type Started struct {
	Values StartedValues `json:"values"`
	Time   string        `json:"time,omitempty" doc:"when, by the server's clock, in RFC 3339"`
}

// StartedValues are what was settled when a run started.
type StartedValues struct {
	ProcessUser string `json:"process_user" doc:"the login that the program acts as"`
	Clone       string `json:"clone,omitempty" doc:"the machine that took the run"`
	Checkin     string `json:"checkin,omitempty" doc:"the check-in that its workspace was made from"`
}

// Stop asks for a run to end.
type Stop struct {
	Pause bool `json:"pause,omitempty" doc:"keep its workspace, so that it can be resumed"`
}

// Question asks a person to decide something.
type Question struct {
	Question   string `json:"question"`
	Options    Texts  `json:"options,omitempty"`
	Stakes     string `json:"stakes,omitempty"`
	References Texts  `json:"references,omitempty"`
	Run        string `json:"run,omitempty" doc:"the run that asks"`
}

// Decision answers a question.
type Decision struct {
	Note      string `json:"note"`
	Withdrawn bool   `json:"withdrawn,omitempty"`
}

// Kind returns what m is, or "" for a kind that this release does not know.
func (m Message) Kind() Kind {
	switch {
	case m.Run != nil:
		return KindRun
	case m.Started != nil:
		return KindStarted
	case m.Ended != nil:
		return KindEnded
	case m.Stop != nil:
		return KindStop
	case m.Resume != nil:
		return KindResume
	case m.Question != nil:
		return KindQuestion
	case m.Decision != nil:
		return KindDecision
	}
	return ""
}

// Text returns a post that says words to people and ends with m.
func (m Message) Text(words string) string {
	m.OCX = 2
	block := strings.ReplaceAll(string(marshal(m)), "`", `\u0060`)
	return strings.TrimSpace(words) + "\n\n```json\n" + block + "\n```"
}

// marshal encodes one of this package's types, which cannot fail, leaving <, > and & readable.
func marshal(v any) []byte {
	var b strings.Builder
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	if err := e.Encode(v); err != nil {
		panic(err)
	}
	return []byte(strings.TrimSuffix(b.String(), "\n"))
}
