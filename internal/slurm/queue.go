package slurm

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
)

// State is Slurm's word for where a job stands.
type State string

// The states that callers tell apart.
const (
	Unknown     State = "" // Slurm never had the job, or has forgotten it
	Pending     State = "PENDING"
	Cancelled   State = "CANCELLED"
	Preempted   State = "PREEMPTED"
	NodeFailed  State = "NODE_FAIL"
	TimedOut    State = "TIMEOUT"
	OutOfMemory State = "OUT_OF_MEMORY"
	Deadline    State = "DEADLINE"
)

// Over reports whether Slurm is done with the job.
func (s State) Over() bool {
	return slices.Contains([]State{Unknown, Cancelled, Preempted, NodeFailed, TimedOut, OutOfMemory, Deadline, "COMPLETED", "FAILED", "BOOT_FAIL"}, s)
}

// A Job is what squeue said of one.
type Job struct {
	ID     string
	State  State
	Node   string
	Reason string // why it is pending
}

// The pause between two looks at the queue doubles from shortestPause to longestPause.
const (
	shortestPause = time.Second
	longestPause  = 30 * time.Second
)

// A Queue lets all who follow a job share one squeue. It runs that only while somebody waits in
// [Queue.Next], and ever more seldom unless it is hurried. The zero Queue is ready to use.
type Queue struct {
	mu    sync.Mutex
	next  *look         // guarded by mu; nil unless one is planned
	last  time.Time     // guarded by mu; when the last look began
	pause time.Duration // guarded by mu; from the last look to the next, if more than shortestPause
}

// A look is one run of squeue. Its results are set before done is closed.
type look struct {
	timer *time.Timer
	done  chan struct{}
	jobs  map[string]Job
	err   error
}

// Next waits for a look that begins after the call, and returns the user's job of that name.
func (q *Queue) Next(ctx context.Context, name string) (Job, error) {
	l := q.plan()
	select {
	case <-l.done:
		return l.jobs[name], l.err
	case <-ctx.Done():
		return Job{}, ctx.Err()
	}
}

// Hurry says that a change is expected soon.
func (q *Queue) Hurry() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.pause = 0; q.next != nil && q.next.timer.Stop() {
		q.next.timer.Reset(q.wait())
	}
}

func (q *Queue) wait() time.Duration { return time.Until(q.last.Add(max(q.pause, shortestPause))) }

func (q *Queue) plan() *look {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.next == nil {
		l := &look{done: make(chan struct{})}
		l.timer, q.next = time.AfterFunc(q.wait(), func() { q.take(l) }), l
	}
	return q.next
}

func (q *Queue) take(l *look) {
	q.mu.Lock()
	q.next, q.last, q.pause = nil, time.Now(), min(max(2*q.pause, shortestPause), longestPause)
	q.mu.Unlock()
	// The look serves many, so it does not end with any one of them.
	out, err := run(context.Background(), "", "squeue", "--me", "--all", "--states=all", "--noheader", "--format=%i|%T|%N|%r|%j")
	l.jobs, l.err = map[string]Job{}, err
	for line := range strings.SplitSeq(out, "\n") {
		if f := strings.SplitN(line, "|", 5); len(f) == 5 {
			l.jobs[f[4]] = Job{ID: f[0], State: State(f[1]), Node: f[2], Reason: f[3]}
		}
	}
	close(l.done)
}
