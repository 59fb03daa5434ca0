package watcher

import (
	"context"
	"errors"
	"time"

	"ocx/internal/gate"
	"ocx/internal/retry"
	"ocx/internal/sandbox"
)

const (
	// lookAtTurn is how often a turn is looked at, unless its limit for a stall asks for more.
	lookAtTurn = 5 * time.Second
	// idleShare is the part of one processor that programs may use while they only wait. Claude Code's timers take 0.4%.
	idleShare = 0.02
	// ownTries is how long an agent may go on trying a provider by itself, while it holds a slot and tells nobody.
	ownTries = time.Minute
)

var errStalled = errors.New("the turn has stalled")

// A futileError ends a turn whose model calls keep failing. It holds the failure, since the gate forgets
// that if a call that is under way succeeds while the turn is being ended.
type futileError struct{ trouble gate.Trouble }

func (futileError) Error() string { return "the turn's model calls keep failing" }

// gotNowhere returns how a turn went that watchTurn ended with err, or false if err is not one of its.
func (w *watcher) gotNowhere(err error, began time.Time) (result, bool) {
	if futile, ok := errors.AsType[futileError](err); ok {
		return result{trouble: futile.trouble}, true
	}
	if errors.Is(err, errStalled) {
		return result{stalled: true, trouble: w.troubleSince(began)}, true
	}
	return result{}, false
}

// watchTurn returns errStalled or a futileError once a turn is getting nowhere, or nil when ctx ends.
func (w *watcher) watchTurn(ctx context.Context, box *sandbox.Box, waitsForPerson func() bool) error {
	limit, retries := time.Duration(w.grant.Run.Limits.Stall), w.grant.Run.Process.Retries()
	if limit == 0 && !retries {
		return nil
	}
	every := lookAtTurn
	if limit > 0 {
		every = min(every, max(limit/5, measureEvery))
	}
	began := time.Now()
	active := signsOfWork{at: began}
	var failing time.Time // since when every model call has failed
	for retry.Sleep(ctx, every) == nil {
		switch trouble := w.troubleSince(began); {
		case !trouble.Main:
			failing = time.Time{}
		case retries && time.Until(trouble.Reset) > ownTries/2:
			return futileError{trouble} // Codex would sleep until then.
		case failing.IsZero():
			failing = trouble.Time
		case retries && trouble.Time.Sub(failing) > ownTries:
			return futileError{trouble}
		}
		if limit == 0 {
			continue
		}
		// A program that is frozen on a full disk, or waits for a person, is quiet through no fault of its own.
		excused := w.Root.Full() || box.Frozen() || waitsForPerson()
		if now := w.signsOfWork(box); excused || w.gate.UsedSince(active.at) || now.differ(active, limit) {
			active = now
		} else if now.at.Sub(active.at) >= limit {
			return errStalled
		}
	}
	return nil
}

// signsOfWork are the totals that grow while a program works.
type signsOfWork struct {
	at      time.Time
	printed int64
	cpu     time.Duration
}

func (w *watcher) signsOfWork(box *sandbox.Box) signsOfWork {
	usage, _ := box.Usage() // A box that cannot say is ending.
	return signsOfWork{at: time.Now(), printed: w.Folder.Stdout().End() + w.Folder.Stderr().End(), cpu: usage.CPU}
}

// differ reports whether more has happened between the two than happens in a stall of that length.
// The processor time falls when a process goes that nobody waited for.
func (s signsOfWork) differ(earlier signsOfWork, stall time.Duration) bool {
	return s.printed != earlier.printed || (s.cpu-earlier.cpu).Abs().Seconds() > idleShare*stall.Seconds()
}
