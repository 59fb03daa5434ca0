package terminal

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// A State is what a program says that it is doing.
type State string

// The states. That of a program which has said nothing is "".
const (
	Idle    State = "idle"
	Working State = "working"
	Blocked State = "blocked"
)

const (
	// lookEvery is how often a screen is looked at until it has come to rest.
	lookEvery = 250 * time.Millisecond
	// atRest is how long a screen stands still before it counts as drawn.
	atRest = time.Second
	// stalled is how long it stands still before a program that has yet to say idle counts as blocked.
	stalled = 5 * time.Second
	// overdue takes the place of those for a screen that is blank, or that is blocked and never rests.
	overdue = 30 * time.Second
)

// Status is what is known of a program.
type Status struct {
	State State
	// Stuck says that the program has been waiting for a person for some time, and Screen is what it
	// shows them.
	Stuck  bool
	Screen string
	// Drafting says that a viewer has a half-written line, which keeps other lines out.
	Drafting bool
}

// program is what the other side has said, and what is expected of it.
type program struct {
	state   State
	since   time.Time
	wasIdle bool
	stuck   bool
	screen  string // that it is stuck on

	hold     *time.Timer // while set, nothing is typed
	turn     bool        // the hold is for a turn that it has yet to report
	starting bool        // the hold is for its first moments
}

// Status returns what is known now, and a channel that is closed when that may have changed.
func (t *Terminal) Status() (Status, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.program
	status := Status{State: p.state, Stuck: p.stuck, Screen: p.screen, Drafting: t.drafting()}
	switch {
	case p.stuck:
		status.State = Blocked
	case p.turn && p.state == Idle:
		status.State = Working
	}
	return status, t.changed
}

// command acts on the few OSC codes that are not dropped. Mu is held.
func (t *Terminal) command(body string) {
	number, rest, _ := strings.Cut(body, ";")
	switch {
	case body == "7501;?": // by the emulator's pipe, to stay in order with its answers
		_, _ = io.WriteString(t.screen.emulator.InputPipe(), "\x1b]7501;?\x1b\\") // it fails only once closed
	case body == "10;?" || body == "11;?": // the default colours
		t.screen.emulate([]byte("\x1b]" + body + "\a"))
	case number == "7501":
		for field := range strings.SplitSeq(rest, ":") {
			switch field {
			case "state=working":
				t.report(Working)
			case "state=blocked":
				t.report(t.blockedOn(rest))
			case "state=idle", "state=done", "state=error":
				t.report(Idle)
			}
		}
	case (number == "0" || number == "2") && t.program.starting: // a title
		t.hold(lineGap)
	}
}

// blockedOn returns what a report of being blocked amounts to. A program whose key was refused asks for
// a sign-in and returns to its prompt. If that key is not its own to mend, the next line is the way on.
func (t *Terminal) blockedOn(fields string) State {
	if refused := t.config.KeyRefused; refused != nil && slices.Contains(strings.Split(fields, ":"), "kind=auth") && refused() {
		return Idle
	}
	return Blocked
}

// report takes the program's word. Idle does not end a turn that has not been reported: some programs
// say it as the text arrives.
func (t *Terminal) report(state State) {
	p := &t.program
	if state == p.state {
		return
	}
	p.state, p.since, p.stuck, p.screen = state, time.Now(), false, ""
	if state != Idle {
		t.release()
	} else if turn := p.turn; !p.wasIdle {
		t.hold(startGap)
		p.wasIdle, p.starting = true, !turn
	}
}

// asking reports whether keys would answer a question, not start a line.
func (t *Terminal) asking() bool {
	return t.program.state == Blocked || t.program.state == "" && t.config.AwaitIdle
}

func (t *Terminal) pastes() bool { return t.screen.modes[ansi.ModeBracketedPaste] }

// observe notices when the screen comes to rest. It does nothing while no output comes.
func (t *Terminal) observe() {
	last, since := "", time.Now()
	for {
		select {
		case <-time.After(lookEvery):
		case <-t.done:
			return
		}
		settled := false
		t.change(func() {
			text := t.screen.text()
			if text != last {
				last, since = text, time.Now()
			}
			settled = t.look(text, time.Since(since))
		})
		if settled {
			select {
			case <-t.stir:
			case <-t.done:
			}
		}
	}
}

// look is given the screen and how long it has stood still. It reports whether more time would change
// nothing.
func (t *Terminal) look(text string, still time.Duration) (settled bool) {
	if still >= atRest {
		t.screen.transcript.snapshot(t.screen.lines())
	}
	if !t.asking() {
		return still >= atRest
	}
	p := &t.program
	switch {
	case p.state == Blocked:
		waited := time.Since(p.since)
		settled = min(still, waited) >= atRest || !p.stuck && waited >= overdue
	case text == "":
		settled = still >= overdue
	default:
		settled = still >= stalled
	}
	if settled {
		p.stuck, p.screen = true, text
	}
	return settled && still >= atRest
}
