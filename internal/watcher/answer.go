package watcher

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"ocx/internal/gate"
	"ocx/internal/protocol"
	"ocx/internal/runstate"
	"ocx/internal/service"
)

// repeatSize is how much of a line is given to an agent whose conversation holds it twice already. A day
// of tries would otherwise fill that with copies.
const repeatSize = 400

// headway is how many good model calls show that a turn is getting on.
const headway = 10

const stallNotice = "Your turn was ended, with all that it had started, because nothing had happened in it for %s. Go on, and avoid what hung."

// A speaker is the way to a program that takes turns: a process for each, or one on a terminal.
type speaker interface {
	// turn gives the program lines, and returns once it has answered or failed.
	turn(ctx context.Context, lines []string) (result, error)
	// compact and clear return what the program showed, if that does not confirm them.
	compact(ctx context.Context, how protocol.Compaction, done *regexp.Regexp) (confirmed bool, shown string, err error)
	clear(ctx context.Context, how protocol.Clearing) (confirmed bool, shown string, err error)
}

// begin gives the run's own line its turn, unless an earlier attempt was told to wait.
func (f *feed) begin(ctx context.Context, s speaker) error {
	first := protocol.Delivery{Line: f.w.firstLine()}
	if f.cursor.Setback.Trouble.Passing() {
		f.cursor.Unanswered = withLine(f.cursor.Unanswered, first.Line)
		return f.begun()
	}
	if f.w.grant.Run.Process.Session { // Any other run is taken to be working, which saves it a call.
		f.showWork(first)
	}
	if err := f.answer(ctx, s, first.Line); err != nil {
		return err
	}
	return f.begun()
}

// handle does what a delivery is for. The caller then saves the cursor.
func (f *feed) handle(ctx context.Context, s speaker, d protocol.Delivery) error {
	switch {
	case d.Control == protocol.Retry && f.cursor.Setback.Trouble.Why != "":
		return f.answer(ctx, s, "")
	case d.Control.ForWatcher():
		return f.obey(ctx, s, d)
	}
	return f.answer(ctx, s, d.Line)
}

// withLine returns lines with one more, unless that is among them. Of ticks, only the last counts.
func withLine(lines []string, line string) []string {
	if line == "" || slices.Contains(lines, line) {
		return lines
	}
	lines = slices.Clone(lines)
	if protocol.IsTick(line) {
		lines = slices.DeleteFunc(lines, protocol.IsTick)
	}
	return append(lines, line)
}

// An effort is the work toward one answer. Each remedy is tried once in it, so that none can loop.
type effort struct {
	lines  []string // what the next try is given
	result result   // of the last try, or of the remedy that failed after it

	restarted, compacted, cleared bool
}

// answer takes a turn for the lines that have had no answer, and one more. It mends at once what it can.
// Anything else leaves a setback in the cursor, which the caller saves.
func (f *feed) answer(ctx context.Context, s speaker, line string) error {
	e := &effort{lines: withLine(f.cursor.Unanswered, line)}
	if len(e.lines) == 0 {
		return f.answered(result{}) // A failure that left nothing to take up has been seen to.
	}
	for {
		r, err := f.try(ctx, s, e.lines)
		switch {
		case errors.Is(err, errInterrupted):
			f.cursor.Unanswered = e.lines
			f.setBack(runstate.Setback{})
			return nil
		case err != nil:
			return err
		case r.answered():
			return f.answered(r)
		}
		e.result = r
		mended, err := f.mend(ctx, s, e)
		if err != nil {
			return err
		}
		if !mended {
			return f.fail(ctx, e.result, e.lines)
		}
	}
}

// mend applies the next remedy for a try that has failed, and reports whether there was one.
func (f *feed) mend(ctx context.Context, s speaker, e *effort) (bool, error) {
	switch {
	case e.result.stalled && !e.restarted:
		e.restarted = true
		return true, f.tellOfStall(e)
	case !e.result.stalled && e.result.trouble.Cause == service.BadHistory:
		return f.mendHistory(ctx, s, e)
	}
	return false, nil
}

// try takes one turn.
func (f *feed) try(ctx context.Context, s speaker, lines []string) (result, error) {
	process := f.w.grant.Run.Process
	remembers := process.Agent != nil && process.Session
	given := slices.Clone(lines)
	for i, line := range lines {
		if remembers && f.repeats[line] >= 2 {
			given[i] = protocol.Abridge(line, repeatSize)
		}
	}
	if time.Since(f.cursor.Setback.Trouble.Until) > longestPause {
		f.cursor.Setback.Tries = 0 // The run was paused, or its machine slept. That time was no outage.
	}
	f.w.gate.ForgetTrouble()
	answered := f.w.gate.Answered()
	r, err := s.turn(ctx, given)
	if r.trouble.Main { // The model was sent them, so they are in the conversation.
		for _, line := range lines {
			f.repeats[line]++
		}
	}
	if remembers && movedOn(f.w.gate.Answered()-answered, r.trouble) {
		// The work has moved on, and stays done. So any trouble now is a new spell.
		f.cursor.Setback.Tries = 0
	}
	return r, err
}

// movedOn reports whether a try with that many good model calls has got somewhere. A few prove nothing:
// each try may pay for them again, only to fail at the same step. But a rate limit may allow no more.
func movedOn(calls int, trouble gate.Trouble) bool {
	return calls >= headway || calls > 0 && !trouble.Reset.IsZero()
}

// answered notes that no line waits any longer. That is the end of a run that is no session.
func (f *feed) answered(r result) error {
	f.cursor.Unanswered = nil
	clear(f.repeats)
	f.setBack(runstate.Setback{})
	if f.w.grant.Run.Process.Session {
		return nil
	}
	return f.finish(r.ended)
}

// finish ends a run that is no session. If it restarts, it finds no setback.
func (f *feed) finish(ended protocol.Ended) error {
	if f.saved {
		f.cursor = runstate.Cursor{Run: f.cursor.Run, After: f.cursor.After}
		if err := f.save(); err != nil {
			f.w.Log.Error("cannot save the cursor", "why", err) // The outcome matters more.
		}
	}
	return ending(ended)
}

// tellOfStall tells the thread, and has the next try tell an agent.
func (f *feed) tellOfStall(e *effort) error {
	run := f.w.grant.Run
	if run.Process.Agent != nil {
		notice := protocol.NoticeLine(fmt.Sprintf(stallNotice, run.Limits.Stall))
		if !slices.Contains(e.lines, notice) {
			e.lines = slices.Concat([]string{notice}, e.lines)
		}
	}
	return f.w.tellOfRemedy(f.w.stallWords(), "It was ended, and is tried once more.")
}

func (w *watcher) stallWords() string {
	return fmt.Sprintf("its turn stalled, with no model call, output or processor use for %s", w.grant.Run.Limits.Stall)
}
