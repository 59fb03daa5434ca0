// Package land holds the tools that show a run's work and merge it into trunk.
//
// A run's work is the last check-in that it sent, with all below that which trunk lacks. It is found by
// sender, never by a branch's name, so nobody can add to it by committing on top. A branch or a
// check-in may be named instead. Either way it is resolved once, to a hash: what is shown, what has
// its verdicts checked and what is merged are the same check-ins.
package land

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/merge"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

const group = "Review"

// Work is a check-in, seen as work for trunk.
type Work struct {
	Run     record.Run // the run that sent the tip, if one did
	Tip     string     // "" for a run that has committed nothing
	Trunk   string     // its tip, when the work was found
	Landing string     // the check-in that brought the tip into trunk, if one has

	name    string   // how a command names it
	against string   // Trunk or, if it has landed, trunk as it was before
	own     []string // what the run sent, if the work was asked for by its run
}

// WorkOf returns a run's work.
func WorkOf(ctx context.Context, r *record.Record, run record.Run) (Work, error) {
	w := Work{Run: run, name: protocol.Short(run.Hash)}
	sent, err := r.CheckinsOf(ctx, run.Hash)
	if err != nil {
		return w, err
	}
	for _, c := range sent {
		w.own = append(w.own, c.Hash)
	}
	if w.Tip, err = r.Repo.Last(ctx, w.own); err != nil || w.Tip == "" {
		return w, err
	}
	return w, w.locate(ctx, r)
}

// find returns the work of a run, a branch or a check-in. A run outranks a branch named after its hash.
func find(ctx context.Context, r *record.Record, caller authority.Sender, name string) (Work, error) {
	run, runErr := r.Run(ctx, name)
	if runErr == nil {
		if err := authority.MayRead(caller, run.Place.Ticket); err != nil {
			return Work{}, record.Refusal(err)
		}
		return WorkOf(ctx, r, run)
	}
	tip, err := r.Checkin(ctx, name)
	if tool.KindOf(err) == tool.NotFound {
		if _, notHash := protocol.Prefix(name); notHash == nil && tool.KindOf(runErr) != tool.NotFound {
			return Work{}, runErr
		}
		return Work{}, tool.Errorf(tool.NotFound, "%.80q is no run, branch or check-in of this project", name).WithFix("ocx status --all")
	} else if err != nil {
		return Work{}, err
	}
	w := Work{Tip: tip, name: protocol.Short(tip)}
	info, err := r.CheckinInfo(ctx, tip)
	if err != nil {
		return w, err
	}
	if info.Sender.Run != "" {
		if run, err = r.Run(ctx, info.Sender.Run); err != nil {
			return w, err
		}
		if authority.MayRead(caller, run.Place.Ticket) == nil {
			w.Run = run
		}
	}
	return w, w.locate(ctx, r)
}

// locate sees where trunk is now, and whether it has the work.
func (w *Work) locate(ctx context.Context, r *record.Record) (err error) {
	if w.Trunk, err = r.Checkin(ctx, fossil.Trunk); err != nil {
		return err
	}
	w.against = w.Trunk
	if w.Landing, err = r.Repo.Entry(ctx, w.Trunk, w.Tip); err != nil || w.Landing == "" {
		return err
	}
	// A run that commits straight to trunk may have done so several times in a row.
	for w.against = w.Landing; ; {
		if w.against, err = r.Repo.Parent(ctx, w.against); err != nil || !slices.Contains(w.own, w.against) {
			return err
		}
	}
}

// Diff compares the tip with the last of trunk that it holds, which it returns as base.
func (w Work) Diff(ctx context.Context, r *record.Record, opts merge.Options) (d merge.Difference, base string, err error) {
	bases, err := r.Repo.Bases(ctx, w.against, w.Tip)
	if err != nil {
		return d, "", err
	}
	base = cmp.Or(bases...)
	d, err = merge.Diff(ctx, r.Repo, base, w.Tip, opts)
	return d, base, w.explain(err)
}

// explain puts an error of package merge into words for the caller.
func (w Work) explain(err error) error {
	switch {
	case errors.Is(err, merge.ErrUnrelated):
		return tool.Errorf(tool.Conflict, "%s cannot be merged into trunk: %w", w.name, err)
	case errors.Is(err, fossil.ErrNotFound):
		return tool.Errorf(tool.Conflict, "the server lacks a part of %s, so its push has not finished or was cut short: %w", w.name, err)
	}
	return err
}

// Shared returns the files that a run shared when it last ended.
func Shared(ctx context.Context, r *record.Record, run record.Run) ([]protocol.SharedFile, error) {
	if run.State.Ended == "" {
		return nil, nil
	}
	_, m, err := r.Message(ctx, run.State.Ended)
	if m.Ended == nil {
		return nil, err
	}
	return m.Ended.Files, err
}
