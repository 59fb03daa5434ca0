// Package attention decides whether a run needs a person, and why. It is one pure function, so that
// status, the console, the roster, health and notifications cannot disagree.
//
// A run that needs nobody may still be held up. It then says until when.
package attention

import (
	"fmt"
	"strings"
	"time"

	"ocx/internal/protocol"
)

// A Need is what a run wants of a person.
type Need string

// The needs.
const (
	Question Need = "question" // it has asked one
	Stuck    Need = "stuck"    // it cannot go on until someone acts
)

// restartLoop is how many short lives in a row make one.
const restartLoop = 3

// Attention is what a person should know of a run. It is zero if all is well.
type Attention struct {
	Need  Need      `json:"attention,omitempty" doc:"what it needs of a person: question or stuck; absent if nothing"`
	Why   string    `json:"why,omitempty" doc:"with attention, what it asks or what stops it; with until, what it waits out"`
	Fix   string    `json:"fix,omitempty" doc:"with stuck: what mends it"`
	Until time.Time `json:"until,omitzero" doc:"when it goes on by itself, if it waits for its provider or for a limit"`
}

// Facts are all that Of goes by.
type Facts struct {
	Run         string
	State       protocol.State
	Session     bool
	Progress    protocol.Progress // its watcher's last word, of this attempt or the one before
	Undelivered int               // how many lines wait for it
	Question    string            // the start of one that it has asked, and that waits on a person
	Stranded    protocol.Trouble  // why no machine is there for it, if none is
	Now         time.Time
}

// Of returns a run's attention.
func Of(f Facts) Attention {
	switch {
	case f.State.Phase == protocol.Over:
		return Attention{}
	case f.Stranded.Why != "" && f.hasWork():
		return stuck(f.Stranded)
	case f.State.Lost && f.hasWork():
		return stuck(protocol.Trouble{Why: "it was lost with work in hand, and is paused", Fix: "ocx resume " + protocol.Short(f.Run)})
	case f.restartsInALoop():
		why := fmt.Sprintf("it restarts in a loop: %d times so far", f.State.Strikes)
		return stuck(protocol.Trouble{Why: why, Fix: "ocx logs " + protocol.Short(f.Run)})
	}
	var word protocol.Progress
	if f.State.Phase == protocol.Running && f.Progress.Number == f.State.Attempt {
		word = f.Progress
	}
	switch {
	case word.FillsDisk.Stuck():
		return stuck(word.FillsDisk)
	case word.Trouble.Stuck():
		return stuck(word.Trouble)
	case f.Question != "":
		return Attention{Need: Question, Why: f.Question}
	case word.Trouble.Passing():
		return Attention{Why: word.Trouble.Why, Until: word.Trouble.Until}
	case word.Activity == protocol.Blocked:
		return stuck(protocol.Trouble{Why: word.Detail, Fix: "ocx status " + protocol.Short(f.Run)})
	}
	return Attention{}
}

func stuck(t protocol.Trouble) Attention { return Attention{Need: Stuck, Why: t.Why, Fix: t.Fix} }

// hasWork reports whether anything is left undone if the run does not go on. A session that was idle has nothing.
func (f Facts) hasWork() bool {
	return !f.Session || f.Undelivered > 0 || f.State.Asked != nil || f.Progress.Activity != protocol.Idle || f.Progress.Trouble.Why != ""
}

// restartsInALoop is false for a run that has been up for a while, since its strikes stand until it next ends.
func (f Facts) restartsInALoop() bool {
	steady := f.State.Phase == protocol.Running && f.Now.Sub(f.State.Since) > time.Minute
	return f.State.Strikes >= restartLoop && f.State.Phase != protocol.Paused && !steady
}

// Standing returns the word that takes the place of a run's state or activity in a list, or "".
func (a Attention) Standing() string {
	switch {
	case a.Need == Stuck:
		return string(Stuck)
	case a.Need == Question:
		return "asking"
	case !a.Until.IsZero():
		return "waiting until " + a.Until.UTC().Format("15:04 UTC")
	}
	return ""
}

// Words says it in a sentence that goes on from the name of the run, or returns "".
func (a Attention) Words() string {
	why := strings.TrimSuffix(a.Why, ".")
	switch {
	case a.Need == Stuck:
		return "is stuck: " + why
	case a.Need == Question:
		return "asks: " + why
	case !a.Until.IsZero():
		return "waits until " + protocol.Moment(a.Until) + ": " + why
	}
	return ""
}
