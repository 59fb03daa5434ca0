package watcher

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/runstate"
	"ocx/internal/service"
)

const (
	// The pause before a turn is taken again doubles from firstPause to longestPause, for up to longestOutage.
	firstPause    = 5 * time.Second
	longestPause  = 15 * time.Minute
	longestOutage = 24 * time.Hour

	// maxSpread bounds how long after a stated reset the runs on one key come back.
	maxSpread = 5 * time.Minute

	// remindAfter is how old the thread's note of one spell must be, for the next in the same turn to be told too.
	remindAfter = time.Hour

	// versionWait bounds the command that prints an agent's version.
	versionWait = 30 * time.Second
)

// nextTry returns when to take a turn again that has failed that many times before. Chance is from 0 to 1,
// and spreads out the runs that failed together.
func nextTry(tries int, now, reset time.Time, chance float64) time.Time {
	pause := min(firstPause<<min(tries, 16), longestPause)
	next := now.Add(time.Duration(float64(pause) * (0.75 + chance/2)))
	if reset.After(now) {
		spread := min(max(reset.Sub(now)/10, firstPause), maxSpread)
		if after := reset.Add(time.Duration(float64(spread) * chance)); after.After(next) {
			next = after
		}
	}
	return next.UTC()
}

// waitOut returns the setback that follows s when a turn fails for a passing cause, or false if that has lasted too long.
func waitOut(s runstate.Setback, why string, now, reset time.Time, chance float64) (runstate.Setback, bool) {
	if !s.Trouble.Passing() || s.Capped {
		s = runstate.Setback{}
	}
	if s.Tries == 0 {
		s.Since = now
	}
	if limit := s.Since.Add(longestOutage); now.After(limit) || reset.After(limit) {
		return s, false
	}
	if s.Tries > 1 && now.Before(s.Trouble.Until) {
		s.Tries-- // A person cut the pause short, which says nothing of how long the outage will last.
	}
	s.Trouble = protocol.Trouble{Why: why, Until: nextTry(s.Tries, now, reset, chance)}
	s.Reset = reset
	s.Tries++
	return s, true
}

// fail records what became of a turn that has not answered, and tells the thread.
func (f *feed) fail(ctx context.Context, r result, lines []string) error {
	w, process := f.w, f.w.grant.Run.Process
	trouble := protocol.Trouble{Why: troubleWords(r.trouble), Fix: "ocx resume " + protocol.Short(w.Run)}
	f.cursor.Unanswered = lines
	switch {
	case r.stalled:
		trouble.Why = w.stallWords() + ", twice"
	case r.crashed():
		return f.crashed(ctx, r)
	case r.trouble.Cause == service.Capped:
		f.holdAtCap(r)
		return nil
	case r.trouble.Cause == service.Passing && process.Retries():
		now := time.Now().UTC()
		if next, goesOn := waitOut(f.cursor.Setback, trouble.Why, now, r.trouble.Reset, rand.Float64()); goesOn {
			return f.wait(next, now)
		}
		if r.trouble.Reset.After(now) {
			trouble.Why = "its provider takes no calls until " + protocol.Moment(r.trouble.Reset) + "; " + trouble.Why
		} else {
			trouble.Why = "its provider has been failing for a day; " + trouble.Why
		}
	case w.keyFix(r.trouble) != "" && (process.Session || process.Retries()):
		trouble.Fix = w.keyFix(r.trouble)
		return f.awaitKey(ctx, trouble)
	case r.trouble.Cause == service.BadHistory && process.Clear == nil && process.Compact == nil && process.Session:
		f.cursor.Unanswered = nil // Every later turn would be refused for their sake.
		return f.stuck(trouble, w.couldNotAnswer(trouble)+"\n\nIt is not given this again. The session goes on.")
	}
	if !process.Session {
		return f.finish(withWhy(r.ended, trouble.Why))
	}
	return f.stuck(trouble, w.couldNotAnswer(trouble)+"\n\n"+nothingLost+", or after `"+trouble.Fix+"`, it is given this one again.")
}

const nothingLost = "Nothing is lost: with the next post here"

func (w *watcher) couldNotAnswer(trouble protocol.Trouble) string {
	return fmt.Sprintf("Run %s could not answer: %s", w.Run, protocol.Inline(trouble.Why))
}

// withWhy returns the end of a run that is no session. A process that was cut short has none of its own.
func withWhy(ended protocol.Ended, why string) protocol.Ended {
	if ended.Outcome == "" {
		ended.Outcome = protocol.Failed
	}
	ended.Why = strings.TrimSpace(ended.Why + " " + why)
	return ended
}

// wait has the turn taken again later. The thread is told once for a spell, not at each try.
func (f *feed) wait(next runstate.Setback, now time.Time) error {
	tell := next.Tries == 1 && now.Sub(next.Told) > remindAfter
	if tell {
		next.Told = now
	}
	f.setBack(next)
	if !tell {
		return nil
	}
	words := fmt.Sprintf("Run %s cannot go on for now: %s\n\nIt tries again at %s, and then with growing pauses for up to a day. `ocx status %s` shows its next try.",
		f.w.Run, protocol.Inline(next.Trouble.Why), protocol.Moment(next.Trouble.Until), protocol.Short(f.w.Run))
	return f.w.reports.trouble(words, next.Trouble)
}

// awaitKey leaves a run stuck until its secret is set again. The server takes up the runs that it
// knows to be stuck, so one that was set before it knew is looked for here.
func (f *feed) awaitKey(ctx context.Context, trouble protocol.Trouble) error {
	wasStuck := f.cursor.Setback.Trouble.Stuck()
	f.setBack(runstate.Setback{Trouble: trouble})
	if err := f.w.progress.flush(ctx); err != nil {
		return err
	}
	if f.w.rekey(ctx) {
		f.retryNow()
		return nil
	}
	words := f.w.couldNotAnswer(trouble) + "\n\nNothing is lost: it goes on by itself once the key is set again, with `" + trouble.Fix + "`."
	return f.w.tellStuck(trouble, words, wasStuck)
}

// crashed tells of a program that failed by itself. Only an agent is given the lines again: a script
// that they broke would fail at every later turn.
func (f *feed) crashed(ctx context.Context, r result) error {
	w, run := f.w, f.w.grant.Run
	versions := w.versionWords(ctx)
	if !run.Process.Session {
		return f.finish(withWhy(r.ended, versions))
	}
	trouble := protocol.Trouble{Why: strings.TrimSpace("its last turn failed: " + r.ended.Summary() + ". " + versions), Fix: "ocx resume " + protocol.Short(w.Run)}
	words := fmt.Sprintf("A turn of run %s failed: %s. The session goes on.", w.Run, protocol.Inline(r.ended.Summary()))
	switch first := w.firstLine(); {
	case run.Process.Agent != nil:
		words += fmt.Sprintf(" %s\n\n%s, or after `%s`, it is given this one again.", protocol.Inline(versions), nothingLost, trouble.Fix)
	case run.Seat != nil && slices.Contains(f.cursor.Unanswered, first):
		f.cursor.Unanswered = []string{first} // Its conversation may not have begun, and must not without the duty.
	default:
		f.cursor.Unanswered = nil
	}
	if r.stderr != "" {
		words += "\n\nStandard error:\n\n" + protocol.Quote(r.stderr)
	}
	return f.stuck(trouble, words)
}

// versionWords names the version of the run's agent, and the one that its pattern was tested with.
func (w *watcher) versionWords(ctx context.Context) string {
	agent := w.grant.Run.Process.Agent
	if agent == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, versionWait)
	defer cancel()
	found := "it cannot say which version it is"
	if ran, err := w.runHelper(ctx, agent.Version); err == nil && ran.succeeded {
		found = "the node has " + service.Line(ran.stdout+" "+ran.stderr, 100, w.secrets.Load())
	}
	return fmt.Sprintf("Its pattern was tested with version %s of its agent, and %s.", agent.Tested, found)
}

// stuck leaves the run waiting for a person.
func (f *feed) stuck(trouble protocol.Trouble, words string) error {
	wasStuck := f.cursor.Setback.Trouble.Stuck()
	f.setBack(runstate.Setback{Trouble: trouble})
	return f.w.tellStuck(trouble, words, wasStuck)
}

// tellStuck says that a turn has failed. Only the first of a spell notifies.
func (w *watcher) tellStuck(trouble protocol.Trouble, words string, wasStuck bool) error {
	if wasStuck {
		return w.reports.note(words)
	}
	return w.reports.trouble(words, trouble)
}

// tellOfRemedy says what went wrong, and what the watcher does about it at once.
func (w *watcher) tellOfRemedy(why, remedy string) error {
	words := fmt.Sprintf("Run %s was held up: %s\n\n%s", w.Run, protocol.Inline(why), remedy)
	return w.reports.trouble(words, protocol.Trouble{Why: why, Until: time.Now().UTC()})
}

// setBack changes the cursor's setback, and the server's picture with it.
func (f *feed) setBack(s runstate.Setback) {
	f.cursor.Setback = s
	f.w.progress.tellOfSetback(s.Trouble)
}

// retryNow makes a turn that has failed due again.
func (f *feed) retryNow() {
	if why := f.cursor.Setback.Trouble.Why; why != "" {
		f.setBack(runstate.Setback{Trouble: protocol.Trouble{Why: why, Until: time.Now().UTC()}})
	}
}

// nextOrRetry is nextInOrder, except that it returns an order to retry once the pause after a failure is
// over. A timer does not notice a suspended machine, so it is not trusted for long.
func (f *feed) nextOrRetry(ctx context.Context) (protocol.Delivery, error) {
	if f.cursor.Setback.Capped {
		return f.nextOrAllowed(ctx)
	}
	trouble := f.cursor.Setback.Trouble
	if !trouble.Passing() {
		return f.nextInOrder(ctx)
	}
	for time.Now().Before(trouble.Until) {
		pause, cancel := context.WithTimeoutCause(ctx, min(time.Until(trouble.Until), 2*protocol.LongPoll), errPauseOver)
		d, err := f.nextInOrder(pause)
		cancel()
		if !errors.Is(err, errPauseOver) {
			return d, err
		}
	}
	f.w.rekey(ctx)
	return protocol.Delivery{Control: protocol.Retry}, context.Cause(ctx)
}

var errPauseOver = errors.New("the pause is over")

// comesTooEarly reports whether a delivery must wait for the next try. A person need not wait for the
// pause, though posts that wait together share one try. Nothing passes a reset that the provider has stated.
func (f *feed) comesTooEarly(d protocol.Delivery) bool {
	s := f.cursor.Setback
	if !s.Trouble.Passing() || d.Control.ForWatcher() {
		return false
	}
	return s.Capped || d.Cause != protocol.FromPerson || d.PersonAhead || time.Now().Before(s.Reset)
}
