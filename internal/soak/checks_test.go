//go:build soak

package soak

import (
	"fmt"
	"slices"
	"strings"

	"ocx/internal/protocol"
)

// A check finds where a promise was broken.
type check struct {
	promise string
	find    func(evidence) findings
}

var checks = []check{
	{"what was acknowledged is on the record", missingWrites},
	{"each started has one ended", eachRun(unpaired)},
	{"no program starts twice, or outside its run", eachRun(extraStarts)},
	{"deliveries come in order, and none is lost", eachRun(lostDeliveries)},
	{"each turn that finished has its reply", eachRun(lostReplies)},
	{"no process is left", func(e evidence) findings { return e.strays }},
	{"no secret is left", leakedSecrets},
	{"every store is sound", damage},
	{"a workspace goes once its work is saved, and no sooner", misplacedWork},
	{"there was work to check", idleness},
	{"no run ends as failed", eachRun(failedEnds)},
	{"a commit, pull or merge fails only by a fault", unexplainedFailures},
}

type findings []string

func (f *findings) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

func eachRun(find func(*run) findings) func(evidence) findings {
	return func(e evidence) (found findings) {
		for _, r := range e.runs {
			for _, finding := range find(r) {
				found.add("%v: %s", r, finding)
			}
		}
		return found
	}
}

func missingWrites(e evidence) (found findings) {
	for _, hash := range e.acknowledged {
		if !slices.ContainsFunc(e.runs, func(r *run) bool {
			return r.hash == hash || slices.ContainsFunc(r.posts, func(p post) bool { return p.hash == hash })
		}) {
			found.add("%.10s is in no thread", hash)
		}
	}
	for _, r := range e.runs {
		for _, entry := range r.diary {
			if entry.verb == "wrote" && e.artifacts[entry.hash] == nil {
				found.add("%v wrote %.10s, which is missing", r, entry.hash)
			}
		}
	}
	return found
}

// unpaired checks that `started` and `ended` take turns, and that the last is the only final one. An
// `ended` that names no `started` is that of a run which was stopped while it was not running.
func unpaired(r *run) (found findings) {
	open, over := "", false
	for _, p := range r.posts {
		switch {
		case p.Started == nil && p.Ended == nil:
		case over:
			found.add("%.10s follows the final ended", p.hash)
		case p.Started != nil && open != "":
			found.add("started %.10s came while %.10s had no ended", p.hash, open)
		case p.Started != nil:
			open = p.hash
		case p.Ended.Started != open:
			found.add("ended %.10s names %.10q, while %.10q was open", p.hash, p.Ended.Started, open)
		default:
			open, over = "", p.Ended.IsFinal()
		}
	}
	if !over {
		found.add("it has no final ended")
	}
	return found
}

// A life is a `started`, its `ended`, and what the diary has between their times.
type life struct {
	started, ended post
	diary          []entry
}

// lives divides the diary among the run's lives, and returns what falls in none.
func (r *run) lives() (lives []life, outside []entry) {
	for _, p := range r.posts {
		if p.Started != nil {
			lives = append(lives, life{started: p})
		} else if last := len(lives) - 1; p.Ended != nil && last >= 0 && lives[last].started.hash == p.Ended.Started {
			lives[last].ended = p
		}
	}
	for _, e := range r.diary {
		// An artifact's time is cut to the millisecond.
		i := slices.IndexFunc(lives, func(l life) bool {
			return !e.time.Before(l.started.time) && (l.ended.Ended == nil || e.time.UnixMilli() <= l.ended.time.UnixMilli())
		})
		if i < 0 {
			outside = append(outside, e)
		} else {
			lives[i].diary = append(lives[i].diary, e)
		}
	}
	return lives, outside
}

func (l life) noted(verb string) []entry {
	return only(l.diary, func(e entry) bool { return e.verb == verb })
}

// lostAfter reports whether the life was lost, and e is the last that its program noted.
func (l life) lostAfter(e entry) bool {
	return l.ended.Ended != nil && l.ended.Ended.Outcome == protocol.Lost && len(l.diary) > 0 && l.diary[len(l.diary)-1] == e
}

func extraStarts(r *run) (found findings) {
	lives, outside := r.lives()
	for _, e := range outside {
		found.add("its program %s at %s, when the run was not running", e.verb, e.time.Format(clock))
	}
	for _, l := range lives {
		began := max(len(l.noted("began")), len(l.noted("greeted")))
		if exited := l.ended.Ended != nil && l.ended.Ended.Outcome == protocol.Exited; began > 1 || began == 0 && exited {
			found.add("its program began %d times for started %.10s", began, l.started.hash)
		}
	}
	return found
}

// owed returns the posts that a session should hear.
func (r *run) owed() (hashes []string) {
	for _, p := range r.posts {
		if p.Kind() == "" && slices.Contains(people, p.sender) {
			hashes = append(hashes, p.hash)
		}
	}
	return hashes
}

// lostDeliveries checks that a session heard its posts with no gap. Only the first of a life may be
// one that it has heard before. That it hears the last one too is what windDown waits for.
func lostDeliveries(r *run) (found findings) {
	lives, _ := r.lives()
	owed, next := r.owed(), 0
	for _, l := range lives {
		for i, e := range l.noted("heard") {
			at := slices.Index(owed, e.hash)
			if at < 0 || at > next || at < next && i > 0 {
				found.add("at %s it heard post number %d, %.10s, when number %d was due", e.time.Format(clock), at, e.hash, next)
			}
			next = at + 1
		}
	}
	return found
}

// failedEnds checks that no fault, all of which pass, was taken for something wrong with the run.
func failedEnds(r *run) (found findings) {
	for _, p := range r.posts {
		if p.Ended != nil && p.Ended.Outcome == protocol.Failed {
			found.add("at %s it ended as failed: %s", p.time.Format(clock), p.Ended.Why)
		}
	}
	return found
}

func (r *run) failedSteps() []entry {
	return only(r.diary, func(e entry) bool { return e.verb == "failed" })
}

// unexplainedFailures checks that a Fossil command in a run failed only while a fault was at work that may
// fail one, or as the last act of a run that lost its watcher.
func unexplainedFailures(e evidence) (found findings) {
	for _, r := range e.runs {
		lives, _ := r.lives()
		for _, step := range r.failedSteps() {
			metFault := slices.ContainsFunc(e.excuses, func(s span) bool { return s.from.Before(step.time) && step.since.Before(s.to) })
			if !metFault && !slices.ContainsFunc(lives, func(l life) bool { return l.lostAfter(step) }) {
				found.add("%v: from %s to %s, %.500s", r, step.since.Format(clock), step.time.Format(clock), step.words)
			}
		}
	}
	return found
}

// lostReplies checks that a session which went on to another post had its answer to the one before posted.
func lostReplies(r *run) (found findings) {
	heard := only(r.diary, func(e entry) bool { return e.verb == "heard" })
	for i := 1; i < len(heard) && r.kind.has(byTurns); i++ {
		before := heard[i-1].hash
		if heard[i].hash != before && !slices.ContainsFunc(r.posts, func(p post) bool { return strings.Contains(p.words, "Answer to "+before) }) {
			found.add("its answer to %.10s, of %s, is not in the thread", before, heard[i-1].time.Format(clock))
		}
	}
	return found
}

// idleness keeps a test in which nothing ran from passing.
func idleness(e evidence) (found findings) {
	counts := e.tally()
	for _, what := range []string{"writes acknowledged", "ended: exited", "programs began", "programs heard", "programs committed", "programs wrote"} {
		if counts[what] == 0 {
			found.add("the count of %q is 0", what)
		}
	}
	return found
}
