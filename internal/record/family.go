package record

import (
	"context"
	"errors"

	"ocx/internal/protocol"
)

// children returns the runs that a run has sent: all, or only those that are open.
func (v view) children(ctx context.Context, parent string, open bool) ([]Run, error) {
	return v.runs(ctx, `WHERE run ->> '$.sender.run' = ? AND open >= ? ORDER BY seq`, parent, open)
}

// Children returns the runs that a run has sent, oldest first.
func (r *Record) Children(ctx context.Context, parent string) ([]Run, error) {
	return r.view().children(ctx, parent, false)
}

// stopChildren passes a stop on to every run under one, also through those that are over.
func (x *indexer) stopChildren(ctx context.Context, parent, by string) error {
	children, err := x.children(ctx, parent, false)
	for _, child := range children {
		if next := child.State.OnStop(by, protocol.Stop{}); next != child.State {
			child.State = next
			err = errors.Join(err, x.saveRun(ctx, child))
		}
		err = errors.Join(err, x.stopChildren(ctx, child.Hash, by))
	}
	return err
}

// lineage returns a run and its ancestors, nearest first.
func (v view) lineage(ctx context.Context, run Run) ([]Run, error) {
	line := []Run{run}
	for run.Sender.Run != "" {
		parent, found, err := v.run(ctx, run.Sender.Run)
		if !found {
			return line, err
		}
		run, line = parent, append(line, parent)
	}
	return line, nil
}

// family returns the hashes of a run and of every run under it.
func (v view) family(ctx context.Context, run string) ([]string, error) {
	all := []string{run}
	for i := 0; i < len(all); i++ {
		children, err := v.children(ctx, all[i], false)
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			all = append(all, child.Hash)
		}
	}
	return all, nil
}
