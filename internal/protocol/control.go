package protocol

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Control is what a post asks of a run's watcher, beyond being delivered.
type Control string

// The controls.
const (
	Interrupt Control = "interrupt" // cut the present turn short, so that this post is read now
	Compact   Control = "compact"   // in this post's place, have the program shorten its conversation
	Clear     Control = "clear"     // in this post's place, have the program begin a new conversation
	Retry     Control = "retry"     // in this post's place, take the turn that failed again, now
)

// ForWatcher reports whether a post with this control is only an order to the watcher, and no line for the program.
func (c Control) ForWatcher() bool { return c == Compact || c == Clear || c == Retry }

// Compaction says how a session's program is made to shorten its conversation, and how to tell that it has.
type Compaction struct {
	Command []string `json:"command,omitempty" doc:"for a turn-per-post session: what to run in place of a turn"`
	Line    string   `json:"line,omitempty" doc:"for a terminal: what to type"`
	Done    string   `json:"done" doc:"a regular expression that the command's output, or the screen, matches once it has worked"`
}

// Clearing says how a session's program is made to begin a new conversation.
type Clearing struct {
	Command []string `json:"command,omitempty" doc:"for a turn-per-post session: what to run, so that the next turn begins one"`
	Line    string   `json:"line,omitempty" doc:"for a terminal: what to type"`
}

// Screen is one at which a program on a terminal is known to wait.
type Screen struct {
	Shape   string   `json:"shape" doc:"a regular expression for all of it, which is matched against the end of the terminal's text"`
	Answers []Answer `json:"answers" doc:"the first must be one that allows nothing"`
}

// Answer is one way to leave a known screen.
type Answer struct {
	Name string `json:"name"`
	Keys string `json:"keys"`
}

// Find returns the part of a terminal's text that is the screen, or "" if it does not show it.
func (s Screen) Find(text string) string {
	shape, err := regexp.Compile(`(?:` + s.Shape + `)\z`)
	if err != nil {
		return ""
	}
	return shape.FindString(text)
}

// Names returns the names of the screen's answers.
func (s Screen) Names() (names []string) {
	for _, a := range s.Answers {
		names = append(names, a.Name)
	}
	return names
}

// Picks returns the place among options of the one that a decision's note names, or -1.
func Picks(note string, options []string) int {
	note = strings.Trim(note, " .!\r\n")
	return slices.IndexFunc(options, func(option string) bool { return strings.EqualFold(option, note) })
}

// ScreenRequest puts the screen that a run is blocked on to the person at its head, as a question.
// The same ID asks only once.
type ScreenRequest struct {
	Attempt
	ID      string   `json:"id"`
	Text    string   `json:"text,omitempty"`
	Answers []string `json:"answers,omitempty"` // none if the screen is unknown
	Wait    bool     `json:"wait,omitempty"`    // for a decision, or for LongPoll
	Closing string   `json:"closing,omitempty"` // ask nothing, and close the run's question with these words
}

// Done returns the word for a conversation on which the control has worked.
func (c Control) Done() string { return string(c) + "ed" }

// Note returns what a node says of the compaction or the clearing that a post asked for. Failure is why there was none.
func (c Control) Note(post, failure string) string {
	if failure == "" {
		return "The conversation is " + c.Done() + ", as " + post + " asked."
	}
	return "The conversation is not " + c.Done() + ", though " + post + " asked: " + failure
}

// ReadNote is the reverse of Note. Any other text is neither a success nor a failure.
func (c Control) ReadNote(post, text string) (done bool, failure string) {
	if failure, failed := strings.CutPrefix(text, strings.TrimSuffix(c.Note(post, " "), " ")); failed {
		return false, failure
	}
	return strings.TrimSpace(text) == c.Note(post, ""), ""
}

func (p Process) checkControls() error {
	switch c := p.Compact; {
	case !p.Terminal && (p.InterruptKeys != "" || len(p.Screens) > 0):
		return errors.New(`process: interrupt_keys and screens are for a terminal; add "terminal": true`)
	case c == nil:
	case c.Done == "" || (c.Line != "") != p.Terminal || (len(c.Command) > 0) != p.TurnPerPost() || c.Line == "" && len(c.Command) == 0:
		return errors.New(`process.compact: give done, and either a line for a terminal or a command for "deliveries": "start"`)
	default:
		if _, err := regexp.Compile(c.Done); err != nil {
			return at("process.compact.done", err)
		}
	}
	if c := p.Clear; c != nil && (!p.HasTurns() || (c.Line != "") != p.Terminal || (len(c.Command) > 0) != p.TurnPerPost()) {
		return errors.New(`process.clear: give either a line for a session with "terminal_ready": "status", or a command for "deliveries": "start"`)
	}
	for i, s := range p.Screens {
		_, err := regexp.Compile(s.Shape)
		if s.Shape == "" || len(s.Answers) == 0 || len(s.Answers) > maxItems || slices.ContainsFunc(s.Answers, func(a Answer) bool { return a.Name == "" || a.Keys == "" }) {
			err = fmt.Errorf("give it a shape, and from 1 to %d answers with a name and keys", maxItems)
		}
		if err != nil {
			return at(fmt.Sprintf("process.screens[%d]", i), err)
		}
	}
	return nil
}
