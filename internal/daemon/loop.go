package daemon

import (
	"context"
	"slices"
	"sync"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/runstate"
)

// A pause lies between two tries at the same thing, and doubles each time.
type pause struct {
	length time.Duration
	end    time.Time
}

func (p *pause) begin(longest time.Duration) {
	p.length = min(max(2*p.length, 500*time.Millisecond), longest)
	p.end = time.Now().Add(p.length)
}

// A loop decides what to do next. Only its own goroutine touches its fields; others send it events.
type loop struct {
	*login
	background *sync.WaitGroup
	events     chan func()

	work    protocol.Work
	heard   time.Time // when work came
	runs    map[string]*entry
	slots   map[int]*runstate.Slot // by depth: taken for the oldest run that wants one
	queued  map[int]bool           // by depth: a slot has been asked for
	wake    time.Time              // when the next pause ends; zero if there is none
	retired int                    // runs put away since the last pruning

	machine protocol.Machine
	disk    protocol.Disk // as the last sweep found it
	sweeper sweeper
	search  search
}

// An entry is a run that is open, or that has yet to be put away.
type entry struct {
	busy      bool // a job attends to it
	recovered bool // whatever an earlier daemon left of it has been seen to
	news      news // for that job

	attempt  int
	past     past
	trying   pause // before more is done about that attempt
	retiring pause // before the next try to put the run away
}

func newLoop(n *login, background *sync.WaitGroup, work protocol.Work, folders []runstate.Folder) *loop {
	l := &loop{login: n, background: background, events: make(chan func()), work: work, heard: time.Now(), runs: map[string]*entry{}}
	l.slots, l.queued = map[int]*runstate.Slot{}, map[int]bool{}
	for _, folder := range folders {
		if own, _ := n.whose(folder); own {
			l.runs[folder.Run()] = &entry{}
		}
	}
	return l
}

// tell has the loop call event and then look at all its runs. It reports false if the loop has ended.
func (l *loop) tell(ctx context.Context, event func()) bool {
	select {
	case l.events <- event:
		return true
	case <-ctx.Done():
		return false
	}
}

func (l *loop) run(ctx context.Context) {
	for ctx.Err() == nil {
		l.review(ctx)
		l.inform()
		var wake <-chan time.Time
		if !l.wake.IsZero() {
			wake = time.After(time.Until(l.wake))
		}
		select {
		case event := <-l.events:
			event()
		case <-wake:
		case <-ctx.Done():
		}
	}
	l.releaseSlots()
}

func (l *loop) releaseSlots() {
	for _, slot := range l.slots {
		slot.Release()
	}
	clear(l.slots)
}

// review gives a job to each run that needs one.
func (l *loop) review(ctx context.Context) {
	l.wake = time.Time{}
	l.survey()
	open := map[string]bool{}
	for _, offer := range l.work.Runs {
		if !runstate.IsHash(offer.Run) {
			continue
		}
		open[offer.Run] = true
		if l.runs[offer.Run] == nil {
			l.runs[offer.Run] = &entry{recovered: !runstate.For(l.root, offer.Run).Exists()}
		}
		if e := l.runs[offer.Run]; !e.busy {
			l.attend(ctx, e, offer)
		}
	}
	l.releaseSlots()
	l.sign.set(l.machine, l.unstarted())
	l.sweep(ctx)

	for run, e := range l.runs {
		if !open[run] && !e.busy && !l.before(e.retiring.end) {
			l.putAway(ctx, e, run)
		}
	}
	if l.retired >= pruneEvery {
		l.retired = 0
		l.prune(func(run string) bool { return l.foreign(run) || l.runs[run] != nil })
	}
}

// putAway retires a run that is no longer listed. The loop keeps it until that has worked, since
// nothing else would bring it up again.
func (l *loop) putAway(ctx context.Context, e *entry, run string) {
	project := l.work.Project
	l.job(ctx, e, run, func(j job) error { return j.retire(ctx, project) }, func(err error) {
		if err != nil {
			e.retiring.begin(time.Hour) // Nobody waits for it, and a try may cost a cluster's job.
			return
		}
		delete(l.runs, run)
		l.retired++
	})
}

// attend decides about an open run that has no job.
func (l *loop) attend(ctx context.Context, e *entry, offer protocol.Offer) {
	if !e.recovered {
		if !l.foreign(offer.Run) {
			l.job(ctx, e, offer.Run, func(j job) error { return j.recover(ctx) }, func(error) { e.recovered = true })
		}
		return
	}
	if e.attempt != offer.Attempt {
		*e = entry{recovered: true, attempt: offer.Attempt}
	}
	assignment := l.common
	assignment.Run, assignment.Number, assignment.Project, assignment.Depth = offer.Run, offer.Attempt, l.work.Project, offer.Depth
	try := func(do func(job) error) {
		if l.foreign(offer.Run) {
			return
		}
		l.job(ctx, e, offer.Run, do, func(error) { e.trying.begin(time.Minute) })
	}
	switch {
	case l.before(e.trying.end):
	case offer.Phase == protocol.Running:
		try(func(j job) error { return j.mourn(ctx, assignment.Attempt) })
	case !protocol.State{Phase: offer.Phase}.Claimable():
	case l.startedHere(e, offer):
		try(func(j job) error { return j.replay(ctx, assignment.Attempt) })
	case offer.Held, !l.machine.Takes(), slices.ContainsFunc(offer.Programs, l.lacks), l.before(l.heard.Add(offer.Delay)):
	case offer.Manual && !runstate.For(l.root, offer.Run).ByHand():
	case l.inDoubt(offer):
		try(func(j job) error { return j.refuse(ctx, assignment.Attempt, offer) })
	case l.common.Settings.Scheduled():
		try(func(j job) error { return j.watch(ctx, assignment, nil) })
	case l.slots[offer.Depth] == nil:
		l.queue(ctx, offer.Depth)
	default:
		slot := l.slots[offer.Depth]
		try(func(j job) error { return j.watch(ctx, assignment, slot) })
		if e.busy {
			delete(l.slots, offer.Depth)
		}
	}
}

// foreign reports whether another login has the run's folder. A server can list any hash, and must
// not get at another project's reports, output or workspace by that.
func (l *loop) foreign(run string) bool {
	_, foreign := l.whose(runstate.For(l.root, run))
	return foreign
}

// before reports whether t is still to come, and if so has the loop wake by then.
func (l *loop) before(t time.Time) bool {
	if !time.Now().Before(t) {
		return false
	}
	if l.wake.IsZero() || t.Before(l.wake) {
		l.wake = t
	}
	return true
}

// queue asks for one slot at a time, so that sessions' turns get their share.
func (l *loop) queue(ctx context.Context, depth int) {
	if l.queued[depth] {
		return
	}
	l.queued[depth] = true
	l.background.Go(func() {
		slot, _ := retry.Do(ctx, l.log, "take a slot", func() (*runstate.Slot, error) { // it fails only when ctx ends
			return runstate.TakeSlot(ctx, l.root, l.common.Settings.Slots, depth)
		})
		if !l.tell(ctx, func() { l.slots[depth], l.queued[depth] = slot, false }) {
			slot.Release()
		}
	})
}

// job calls do in the background, and then calls done in the loop, with how it went.
func (l *loop) job(ctx context.Context, e *entry, run string, do func(job) error, done func(error)) {
	e.busy, e.past = true, unknown
	e.news = newNews()
	j := job{l.login, runstate.For(l.root, run), l.log.With("run", protocol.Short(run)), e.news.offers}
	l.background.Go(func() {
		err := do(j)
		if err != nil && ctx.Err() == nil {
			j.log.Error("cannot attend to a run", "why", err)
		}
		l.tell(ctx, func() {
			e.busy, l.sweeper.due = false, true
			done(err)
		})
	})
}
