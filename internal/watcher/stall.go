package watcher

import (
	"context"
	"errors"
	"time"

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

var (
	errStalled = errors.New("the turn has stalled")
	errFutile  = errors.New("the turn's model calls keep failing")
)

// watchTurn returns errStalled or errFutile once a turn is getting nowhere, or nil when ctx ends.
func (w *watcher) watchTurn(ctx context.Context, box *sandbox.Box) error {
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
			return errFutile // Codex would sleep until then.
		case failing.IsZero():
			failing = trouble.Time
		case retries && trouble.Time.Sub(failing) > ownTries:
			return errFutile
		}
		if limit == 0 {
			continue
		}
		// On a full disk the program is frozen, which is no fault of its own.
		if now := w.signsOfWork(box); w.gate.UsedSince(active.at) || w.Root.Full() || now.differ(active, limit) {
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
