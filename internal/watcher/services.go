package watcher

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"ocx/internal/gate"
	"ocx/internal/protocol"
	"ocx/internal/redact"
	"ocx/internal/retry"
	"ocx/internal/service"
	"ocx/internal/tool"
)

// A failed model call is told in the thread once it has stood this long, since agents retry by
// themselves. A turn that gives up says so at its end, so it gets longer.
const (
	troubleAfter       = 3 * time.Second
	troubleInTurnAfter = 30 * time.Second
)

// useSecrets gives the gate and the run's variables these values. Those that they replace stay redacted.
func (w *watcher) useSecrets(secrets map[string]string) {
	w.known = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(w.known, maps.Values(secrets)))))
	w.inForce = secrets
	w.secrets.Store(redact.New(w.known))
	w.visits.mu.Lock()
	defer w.visits.mu.Unlock()
	services := w.space.SetSecrets(secrets, w.grant.Run.Process.Services)
	w.gate.Rekey(services, w.known)
}

// rekey fetches the run's secrets again after a failed model call, so that a key which has been replaced
// meanwhile takes effect, and reports whether one has. A claim that is repeated gets the same grant,
// with today's secrets.
func (w *watcher) rekey(ctx context.Context) bool {
	if _, troubled := w.gate.Trouble(); !troubled && !w.progress.isSetBack() || len(w.grant.Secrets) == 0 {
		return false
	}
	grant, err := w.Client.Claim(ctx, w.claim.Claim)
	if err != nil {
		w.Log.Warn("cannot fetch the secrets again", "why", err)
		return false
	}
	if maps.Equal(grant.Secrets, w.inForce) {
		return false
	}
	w.useSecrets(grant.Secrets)
	return true
}

// troubleSince returns the failure of the last model call if it came after a time, and else the zero Trouble.
func (w *watcher) troubleSince(since time.Time) gate.Trouble {
	if trouble, _ := w.gate.Trouble(); !trouble.Time.Before(since) {
		return trouble
	}
	return gate.Trouble{}
}

func troubleWords(trouble gate.Trouble) string {
	if trouble.Words == "" {
		return ""
	}
	return "a call to " + trouble.Service + " failed: " + trouble.Words
}

// watchTrouble tells the thread, once for each spell, that a program's model calls keep failing.
// It returns when ctx ends.
func (w *watcher) watchTrouble(ctx context.Context) {
	began, patience := time.Now(), troubleAfter
	if process := w.grant.Run.Process; process.TurnPerPost() || !process.Session {
		patience = troubleInTurnAfter
	}
	for told := false; ; {
		select {
		case <-w.gateNews:
		case <-ctx.Done():
			return
		}
		if w.troubleSince(began).Words == "" {
			told = false
			if w.isOneLongProcess() {
				w.progress.tellOfSetback(protocol.Trouble{})
			}
		} else if !told && retry.Sleep(ctx, patience) == nil {
			if trouble := w.troubleSince(began); trouble.Words != "" {
				told = w.tellOfTrouble(trouble) == nil
			}
		}
	}
}

// isOneLongProcess reports whether the run is a session with no turns whose end could say that it is stuck.
func (w *watcher) isOneLongProcess() bool {
	return w.grant.Run.Process.Session && !w.grant.Run.Process.HasTurns()
}

func (w *watcher) tellOfTrouble(trouble gate.Trouble) error {
	words := fmt.Sprintf("Run %s cannot go on for now: %s", w.Run, protocol.Inline(troubleWords(trouble)))
	fix := w.keyFix(trouble)
	if fix == "" || !w.isOneLongProcess() {
		return w.reports.note(words)
	}
	stuck := protocol.Trouble{Why: troubleWords(trouble), Fix: fix}
	w.progress.tellOfSetback(stuck)
	return w.reports.trouble(words, stuck)
}

// keyFix returns the command that mends a refused key, or "" if the trouble is another, or the key is no secret.
func (w *watcher) keyFix(trouble gate.Trouble) string {
	secrets := w.grant.Run.Process.Services[trouble.Service].Secrets()
	if trouble.Cause != service.BadKey || len(secrets) == 0 {
		return ""
	}
	return "ocx secret " + tool.Quote(secrets[0]) + " < FILE"
}

// gateChanged passes on what the gate has counted and refused.
func (w *watcher) gateChanged() {
	w.progress.tellOfCap(w.gate.AtCap())
	w.progress.tell(func(p *protocol.Progress) { p.Usage, p.Denied = w.gate.Usage(), w.gate.Denied() })
	select {
	case w.gateNews <- struct{}{}:
	default:
	}
}
