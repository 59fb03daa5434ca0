//go:build soak

package soak

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/retry"
)

// A ledger holds what the senders were told had been done.
type ledger struct {
	mu       sync.Mutex // guards the fields below
	hashes   []string   // of runs and posts
	refusals int        // calls that were not acknowledged
}

func (l *ledger) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.hashes)
}

// write calls a tool that writes a run or a post, and enters it in the ledger if that is acknowledged.
func (w *world) write(person string, args ...string) (hash string) {
	var result struct{ Run, Post string }
	ok := w.call(person, &result, args...)
	if hash = result.Post; hash == "" {
		hash = result.Run
	}
	w.ledger.mu.Lock()
	defer w.ledger.mu.Unlock()
	if !ok {
		w.ledger.refusals++
		return ""
	}
	w.ledger.hashes = append(w.ledger.hashes, hash)
	return hash
}

// call runs ocx as a person, and reports whether it succeeded.
func (w *world) call(person string, result any, args ...string) bool {
	out, _ := w.server.Command(append([]string{"--json", w.as(person)}, args...)...).Output() // The answer says how it went.
	var answer ocxtest.Answer
	if err := json.Unmarshal(out, &answer); err != nil {
		w.t.Errorf("ocx %q gave no answer: %v: %s", args, err, out)
	}
	return answer.OK && json.Unmarshal(answer.Result, result) == nil
}

// An openRun is a line of `ocx status`.
type openRun struct {
	Run, Objective string
	State          protocol.Phase
}

func (r openRun) session() bool { return kindOf(r.Objective).has(asSession) }
func (r openRun) endless() bool { return r.session() || kindOf(r.Objective).has(restarts) }

func (w *world) openRuns(person string) (runs []openRun, ok bool) {
	var status struct{ Runs []openRun }
	ok = w.call(person, &status, "status")
	return slices.DeleteFunc(status.Runs, func(r openRun) bool { return r.State == protocol.Over }), ok
}

// The senders keep at most so many runs open, and so many of those that do not end by themselves.
const (
	mostOpen    = 14
	mostEndless = 7
)

// send acts as one person until ctx ends.
func (w *world) send(ctx context.Context, person string, dice *rand.Rand) {
	var open []openRun
	for n := 0; retry.Sleep(ctx, upTo(dice, 400*time.Millisecond)) == nil; n++ {
		if n%3 == 0 {
			if runs, ok := w.openRuns(person); ok {
				open = runs
			}
		}
		endless, sessions := only(open, openRun.endless), only(open, openRun.session)
		paused := only(open, func(r openRun) bool { return r.State == protocol.Paused })
		switch roll := dice.IntN(100); {
		case roll < 30 && len(open) < mostOpen, len(open) == 0:
			if k := pickKind(dice); len(endless) < mostEndless || !(openRun{Objective: k.name}).endless() {
				w.write(person, "create", k.name, "--pattern", w.patterns[k.name], "--login", nodeLogin)
			}
		case roll < 50 && len(paused) > 0:
			w.call(person, new(any), "resume", pick(dice, paused).Run)
		case roll >= 97:
			w.call(person, new(any), "stop", pick(dice, open).Run)
		case roll >= 92:
			w.call(person, new(any), "stop", pick(dice, open).Run, "--pause")
		case len(sessions) > 0:
			w.write(person, "post", pick(dice, sessions).Run, fmt.Sprintf("Post %d of %s.", n, person))
		}
	}
}

func pickKind(dice *rand.Rand) kind {
	var weighted []kind
	for _, k := range kinds {
		weighted = append(weighted, slices.Repeat([]kind{k}, k.weight)...)
	}
	return pick(dice, weighted)
}

func pick[T any](dice *rand.Rand, from []T) T { return from[dice.IntN(len(from))] }

func upTo(dice *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(dice.Int64N(most.Milliseconds())) * time.Millisecond
}

func only[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}

// windDown brings every run to its end, once nothing is broken. What ends by itself is let finish,
// and a session is stopped only when it has heard one last post.
func (w *world) windDown() (open []openRun) {
	person, last := people[0], map[string]string{}
	within(3*time.Minute, func() bool {
		var ok bool
		open, ok = w.openRuns(person)
		for _, r := range open {
			heard := slices.ContainsFunc(diary(r.Run), func(e entry) bool { return e.verb == "heard" && e.hash == last[r.Run] })
			switch {
			case r.session() && last[r.Run] == "":
				last[r.Run] = w.write(person, "post", r.Run, "The last post.")
			case r.endless() && (heard || !r.session()):
				w.call(person, new(any), "stop", r.Run)
			case r.State == protocol.Paused:
				w.call(person, new(any), "resume", r.Run)
			}
		}
		return ok && len(open) == 0
	})
	return open
}

// within reports whether a condition comes to hold in time.
func within(patience time.Duration, holds func() bool) bool {
	for deadline, pause := time.Now().Add(patience), 5*time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
