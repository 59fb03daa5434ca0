package record

import (
	"context"
	"fmt"
	"slices"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// controlOf returns the control of a message, if its sender may give it. Whoever a session hears may
// interrupt it. The others can lose detail for good, or spend tokens, so they take an admin, or the
// server on someone's behalf.
func controlOf(s authority.Sender, m protocol.Message) protocol.Control {
	if m.Kind() == "" && (m.Control == protocol.Interrupt || m.Control.ForWatcher() && (s.Admin() || s.Party == authority.Server)) {
		return m.Control
	}
	return ""
}

// deliverOrder gives an order to the one run that it names, whomever that hears. An order to retry
// also resumes a run that was lost.
func (x *indexer) deliverOrder(ctx context.Context, p Post) error {
	run, found, err := x.run(ctx, p.Re)
	if !found || run.Place != p.Place || run.State.Phase == protocol.Over {
		return err
	}
	if p.Control == protocol.Retry && run.State.Lost {
		run.State = run.State.OnResume(p.Time)
		return x.saveRun(ctx, run) // It takes its failed turn up when that is due.
	}
	return x.give(ctx, run, p.Seq, p.Hash, p.cause())
}

// Order has the server give a run's watcher an order, on a caller's behalf. Words say who asked, and for what.
func (r *Record) Order(ctx context.Context, call *tool.Call, run Run, control protocol.Control, words string) (post string, err error) {
	server, err := r.Server(ctx, call.DryRun)
	if err != nil {
		return "", err
	}
	text := protocol.Message{Re: run.Hash, Control: control}.Text(words)
	return r.Send(ctx, call, server, fmt.Sprintf("have run %s %s", protocol.Short(run.Hash), control), r.NewReply(server, run.Place, run.Hash, text))
}

// SetBack reports whether a run's last turn has failed, and has yet to be taken up.
func (r *Record) SetBack(ctx context.Context, run Run) (bool, error) {
	progress, err := r.Vault.Progress(ctx, run.Hash)
	return progress.SetBack && (run.runningAs(progress.Attempt) || run.State.Lost), err
}

// StoppedOn returns the runs that use a secret, and whose last turn has failed.
func (r *Record) StoppedOn(ctx context.Context, secret string) (stopped []Run, err error) {
	open, err := r.OpenRuns(ctx)
	for _, run := range open {
		if !slices.Contains(run.Secrets, secret) {
			continue
		}
		if setBack, err := r.SetBack(ctx, run); err != nil {
			return nil, err
		} else if setBack {
			stopped = append(stopped, run)
		}
	}
	return stopped, err
}

// keepWaiting resumes a run that was lost, as in a reboot, while it only waited for its provider. It
// may be called again.
func (r *Record) keepWaiting(ctx context.Context, lost protocol.Attempt) error {
	run, _, err := r.view().run(ctx, lost.Run)
	if err != nil || !run.State.Lost {
		return err
	}
	progress, err := r.Vault.Progress(ctx, run.Hash)
	if err != nil || progress.Attempt != lost || !progress.SetBack || !progress.Trouble.Passing() {
		return err
	}
	server, err := r.Server(ctx, false)
	if err != nil {
		return err
	}
	text := protocol.Message{Re: run.Hash, Control: protocol.Retry}.Text("Run " + run.Hash + " was waiting for its provider, so it is resumed.")
	_, err = r.once(ctx, fmt.Sprintf("%s/%d/resume", run.Hash, lost.Number), "", server, r.NewReply(server, run.Place, run.Hash, text))
	return err
}
