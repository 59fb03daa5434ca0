package record

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// heldBy returns the run that a node's call is about, if it is that node's and that machine's.
func (r *Record) heldBy(ctx context.Context, node string, a protocol.Attempt) (Run, error) {
	run, found, err := r.view().run(ctx, a.Run)
	switch {
	case err != nil:
		return run, err
	case !found || run.Node != node:
		return run, tool.Errorf(tool.NotFound, "%s has no run %.64s", node, a.Run)
	case a.Clone == "" || run.State.Clone != "" && run.State.Clone != a.Clone:
		return run, tool.Errorf(tool.Conflict, "run %s is another machine's", protocol.Short(run.Hash))
	}
	return run, nil
}

// running is heldBy, for an attempt that must be running.
func (r *Record) running(ctx context.Context, node string, a protocol.Attempt) (Run, error) {
	run, err := r.heldBy(ctx, node, a)
	if err == nil && !run.runningAs(a) {
		err = notRunning(run)
	}
	return run, err
}

// Holds returns an error unless a node is running that attempt, on that machine.
func (r *Record) Holds(ctx context.Context, node string, a protocol.Attempt) error {
	_, err := r.running(ctx, node, a)
	return err
}

func notRunning(run Run) error {
	return tool.Errorf(tool.Conflict, "run %s is not running", protocol.Short(run.Hash))
}

// begun is heldBy, once the `started` of any early claim is on the record. A report can overtake the call "begin".
func (r *Record) begun(ctx context.Context, node string, a protocol.Attempt) (Run, error) {
	run, err := r.heldBy(ctx, node, a)
	if err != nil || !run.State.Claimable() {
		return run, err
	}
	opened, err := r.Vault.Logged(ctx, openKey(run))
	if err != nil || opened.Owner == "" {
		return run, err
	}
	if err := r.finish(ctx, opened); err != nil {
		return run, err
	}
	return r.heldBy(ctx, node, a)
}

func (run Run) runningAs(a protocol.Attempt) bool {
	return run.State.Phase == protocol.Running && run.State.Attempt == a.Number
}

// Orders waits until a running attempt has to end, or is summoned.
func (r *Record) Orders(ctx context.Context, node string, a protocol.Attempt) (orders protocol.Orders, err error) {
	if r.Holds(ctx, node, a) == nil {
		if err := r.Vault.Hear(ctx, node, a.Clone, time.Now()); err != nil {
			return orders, err
		}
	}
	who := poller{node, a}
	stale, done := r.polls.open(who)
	defer done()
	var spared bool // A grace runs out with no news, so such a poll is not held.
	renew := func() bool { return stale() || spared || r.polls.callOn(who) }
	err = r.waits.hold(ctx, a.Run, renew, func() (bool, error) {
		run, err := r.running(ctx, node, a)
		if kind := tool.KindOf(err); kind == tool.NotFound || kind == tool.Conflict {
			orders.Gone = true
			return true, nil
		} else if err != nil {
			return false, err
		}
		if stale() {
			return true, nil // A summons is given once, and would be lost.
		}
		if spared, err = r.inGrace(ctx, run); spared || err != nil {
			return false, err
		}
		exhausted, err := r.exhausted(ctx, run)
		if orders.Asked = run.State.Asked; exhausted {
			orders.Limit = "tokens"
		}
		orders.Summonses = r.summonses.take(run.Hash)
		return exhausted || orders.Asked != nil || len(orders.Summonses) > 0, err
	})
	return orders, err
}

// Progress keeps a watcher's latest word on its run.
func (r *Record) Progress(ctx context.Context, node string, p protocol.Progress) error {
	run, err := r.heldBy(ctx, node, p.Attempt)
	if err != nil {
		return err
	}
	if fits, err := r.takes(ctx, run, p); !fits {
		return err
	}
	defer r.waits.wake(map[string]bool{progressOf: true, progressOf + run.Hash: true, run.Hash: run.Replaced}, false)
	err = errors.Join(r.spend(ctx, run, p.Attempt, p.Usage), r.Vault.SetProgress(ctx, p, time.Now()))
	if err != nil || len(p.Usage) == 0 {
		return err
	}
	return r.warnOfCaps(ctx, run)
}

// Report puts a watcher's report on the record, once however often it is sent.
func (r *Record) Report(ctx context.Context, node string, report protocol.Report) (protocol.Reported, error) {
	run, err := r.begun(ctx, node, report.Attempt)
	if err != nil {
		return protocol.Reported{}, err
	}
	key := fmt.Sprintf("%s/%d/report/%s", run.Hash, report.Number, report.ID)
	declines := report.Ended != nil && report.Ended.Outcome == protocol.Refused && run.State.Claimable() && run.State.Attempt == report.Number
	var written vault.Once
	switch {
	case report.Ended != nil && report.Number < run.State.Attempt:
		return protocol.Reported{Post: run.State.Ended}, r.keepWaiting(ctx, report.Attempt)
	case !run.runningAs(report.Attempt) && !declines:
		return protocol.Reported{}, notRunning(run)
	case report.Ended != nil:
		if err = r.spend(ctx, run, report.Attempt, report.Ended.Usage); err == nil {
			written, err = r.End(ctx, run, *report.Ended, report.Output)
		}
		if err == nil && report.Ended.Outcome == protocol.Lost {
			err = r.keepWaiting(ctx, report.Attempt)
		}
	case report.Reply != "":
		written, err = r.reply(ctx, run, key, report.Reply)
	case report.Trouble.Why != "":
		written, err = r.tell(ctx, run, key, "", run.Hash, protocol.Message{Re: run.Hash, Trouble: &report.Trouble}.Text(report.Note))
	case report.Note != "":
		written, err = r.tell(ctx, run, key, "", run.Hash, protocol.Defuse(report.Note))
	default:
		err = tool.Errorf(tool.Invalid, "the report is empty")
	}
	return protocol.Reported{Post: written.Hash}, err
}

// reply posts what a turn printed, as the run's user. If that user may not post there, the node
// passes it on, so that it is not lost.
func (r *Record) reply(ctx context.Context, run Run, key, text string) (vault.Once, error) {
	text = protocol.Defuse(protocol.Printable(text))
	if len(text) > protocol.MaxPost {
		text = clip(text, protocol.MaxPost-1<<10)
	}
	caller, err := r.processOf(ctx, run)
	if err == nil {
		var written vault.Once
		s := senderOf(caller.Login, caller.Letters, authority.Process)
		s.Run = run.Hash
		if written, err = r.once(ctx, key, "", s, r.NewReply(s, run.Place, run.Hash, text)); err == nil {
			return written, nil
		}
	}
	if kind := tool.KindOf(err); kind != tool.Refused && kind != tool.Unauthenticated {
		return vault.Once{}, err
	}
	note := fmt.Sprintf("Run %s could not post its reply: %s. It said:\n\n%s", run.Hash, protocol.Inline(err.Error()), protocol.Quote(clip(text, maxOutput)))
	return r.tell(ctx, run, key, "", run.Hash, protocol.Defuse(note))
}

// takes reports whether a node's word fits the run as it stands. Word that it is queued can come late.
// A watcher's can come before its `started`.
func (r *Record) takes(ctx context.Context, run Run, p protocol.Progress) (bool, error) {
	if !run.State.Claimable() || run.State.Attempt != p.Number {
		return p.Activity != protocol.Queued && run.runningAs(p.Attempt), nil
	}
	opened, err := r.Vault.Logged(ctx, openKey(run))
	won := opened.Owner != ""
	return err == nil && won != (p.Activity == protocol.Queued), err
}
