package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/slurm"
	"ocx/internal/tool"
)

// A job gets this much more than its run, so that the watcher is the one to enforce a limit, and can
// then put the workspace away and report.
const (
	spareTime   = 5 * time.Minute
	spareMemory = 256 << 20
)

// cluster starts each watcher as a Slurm job, and finds it again by the job's name.
type cluster struct {
	local // for watchers that a person starts by hand
	queue slurm.Queue
}

func (c *cluster) Start(ctx context.Context, a runstate.Assignment, room Room) error {
	folder := runstate.For(c.root, a.Run)
	lock, log, err := open(folder)
	if err != nil {
		return err
	}
	a.InJob = true
	request := c.request(a, room.Limits)
	// The name must outlast a power cut here, since the job would.
	if err := errors.Join(folder.Assignment().Save(a), folder.Job().Save(request.Name), log.Close(), root.Unlock(lock), lock.Close()); err != nil {
		return err
	}
	// A submission that is broken off could reach Slurm after the next daemon has looked for it.
	err = slurm.Submit(context.WithoutCancel(ctx), request)
	if errors.Is(err, slurm.ErrRejected) {
		return cmp.Or[error](folder.Job().Remove(), tool.Errorf(tool.Refused, "%w", err).
			WithFix("ask for what the cluster has in the run's limits, or mend slurm in the node's settings/node.json"))
	} else if err != nil {
		c.log.Warn("cannot tell whether Slurm has taken a job; if not, it is submitted again", "run", protocol.Short(a.Run), "why", err)
	}
	return nil
}

func (c *cluster) request(a runstate.Assignment, limits protocol.Limits) slurm.Request {
	script, settings := "#!/bin/sh\nexec", cmp.Or(a.Settings.Slurm, &runstate.Slurm{})
	for _, arg := range append(c.command(a), "--job") {
		script += " " + tool.Quote(arg)
	}
	r := slurm.Request{
		Name: "ocx-" + protocol.Short(a.Run) + "-" + strings.ToLower(rand.Text()[:8]), Script: script + "\n",
		Log: runstate.For(c.root, a.Run).WatcherLog(), Partition: settings.Partition, Options: settings.Options,
		Processors: limits.Processors, GPUs: limits.GPUs,
	}
	if limits.Memory > 0 {
		r.Memory = int64(limits.Memory) + spareMemory
	}
	if limits.Wall > 0 {
		r.Time = time.Duration(limits.Wall) + spareTime
	}
	return r
}

func (c *cluster) Await(ctx context.Context, folder runstate.Folder, f Follower) (bool, error) {
	name, err := folder.Job().Load()
	if err != nil {
		return false, err
	} else if name == "" {
		return c.local.Await(ctx, folder, f)
	}
	a, err := folder.Assignment().Load()
	if err != nil {
		return true, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w := &wait{cluster: c, Follower: f, Assignment: a}
	go w.hear(ctx)
	job, err := w.follow(ctx, name)
	if err != nil {
		return true, err
	}
	// The identity is one of another host, where the watcher may even live on, cut off from Slurm.
	refusal, err := w.explain(folder, job)
	return true, cmp.Or(err, folder.Watcher().Remove(), folder.Job().Remove(), refusal)
}

// A wait is the following of one job.
type wait struct {
	*cluster
	Follower
	runstate.Assignment
	unwanted atomic.Bool // the attempt has been stopped, paused or taken by another machine
}

// hear keeps up with the run. Whatever happens to that is soon followed by a change in its job.
func (w *wait) hear(ctx context.Context) {
	for {
		w.queue.Hurry()
		select {
		case offer := <-w.Offers:
			open := offer.Attempt == w.Number && offer.Phase != protocol.Paused && offer.Phase != protocol.Over
			w.unwanted.Store(!open && !w.Tidy)
		case <-ctx.Done():
			return
		}
	}
}

// follow returns the job once it is over. A controller that cannot be reached says nothing of its
// jobs, so that is waited out.
func (w *wait) follow(ctx context.Context, name string) (slurm.Job, error) {
	for told := ""; ; {
		job, err := w.queue.Next(ctx, name)
		if ctx.Err() != nil || err == nil && job.State.Over() {
			return job, ctx.Err()
		}
		// A job that has begun needs no cancelling: its watcher hears from the server.
		if job.State == slurm.Pending && w.unwanted.Load() {
			err = slurm.Cancel(ctx, job.ID)
		}
		why := fmt.Sprintf("Slurm job %s is %s on %s, and has yet to reach the server", job.ID, strings.ToLower(string(job.State)), job.Node)
		if err != nil {
			why = "Slurm does not answer: " + err.Error()
		} else if job.State == slurm.Pending {
			why = fmt.Sprintf("Slurm job %s is pending (%s)", job.ID, job.Reason)
		}
		if why == told {
			continue
		}
		if told = why; err != nil {
			w.log.Warn("cannot follow a job; trying again", "run", protocol.Short(w.Run), "why", err)
		}
		w.Queued(w.Attempt, why)
	}
}

// explain says what the end of a job means for an attempt that its watcher did not finish.
func (w *wait) explain(folder runstate.Folder, job slurm.Job) (refusal, err error) {
	claim, claimErr := folder.Claim().Load()
	mark, err := folder.Ending().Load()
	switch started := claim.Attempt == w.Attempt && claim.Granted; {
	case claimErr != nil || err != nil:
		return nil, errors.Join(claimErr, err)
	case w.Tidy, started && (claim.Concluded || mark.Attempt == w.Attempt), !started && w.unwanted.Load():
	case started && job.State == slurm.OutOfMemory:
		err = folder.Ending().Jot(runstate.Ending{Attempt: w.Attempt, Ended: protocol.Ended{Outcome: protocol.AtLimit, Limit: "memory"}})
	case started:
		err = folder.Ending().Jot(runstate.Ending{Attempt: w.Attempt, Ended: protocol.Ended{Outcome: protocol.Lost, Why: fate(job) + "."}})
	case job.State == slurm.Cancelled, job.State == slurm.Deadline: // Another job would undo what somebody decided.
		refusal = tool.Errorf(tool.Refused, "%s before the run started", fate(job)).WithFix("ocx rerun %s", protocol.Short(w.Run))
	default:
		w.Queued(w.Attempt, fmt.Sprintf("%s before the run started, and another is submitted; see %s", fate(job), folder.WatcherLog()))
	}
	return refusal, err
}

// fate says how a job ended.
func fate(job slurm.Job) string {
	if job.State == slurm.Unknown {
		return "Its Slurm job has vanished"
	}
	return "Slurm job " + job.ID + " " + cmp.Or(map[slurm.State]string{
		slurm.Cancelled: "was cancelled", slurm.Preempted: "was pre-empted", slurm.NodeFailed: "lost its compute node",
		slurm.TimedOut: "reached its time limit", slurm.Deadline: "missed its deadline",
	}[job.State], "ended as "+string(job.State))
}
