package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"ocx/internal/protocol"
)

// Build carries out the steps that no earlier attempt has finished. Gate is the URL of the run's
// gate, and command runs a command step in the run's sandbox.
func (w *Workspace) Build(ctx context.Context, gate string, command func(args []string) error) error {
	if err := w.dropUnfinishedBuild(ctx); err != nil {
		return err
	}
	steps, resumed := w.grant.Run.Steps(), w.record.Steps > 0
	if err := w.enter(ctx); err != nil {
		return stepError(0, steps[0], err)
	}
	if err := w.takeCaches(ctx); err != nil {
		return err
	}
	if err := w.pointClone(ctx, gate); err != nil {
		return err
	}
	for i := w.record.Steps; i < len(steps); i++ {
		var err error
		switch step := steps[i]; step.Step {
		case protocol.StepPassword:
			continue // the gate holds the token
		case protocol.StepCache:
			continue // each attempt takes them anew
		case protocol.StepClone:
			err = w.clone(ctx, w.into[i], gate, resumed)
		case protocol.StepCheckout:
			err = w.checkout(ctx, w.into[i], step)
		case protocol.StepFiles:
			err = w.files(ctx, w.into[i], step, resumed)
		case protocol.StepCommand:
			err = command(w.Values.Command(step.Command))
		default:
			err = errors.New("this node does not know the step; upgrade its OCX")
		}
		if errors.Is(err, fs.ErrExist) {
			err = fmt.Errorf("%w; give each run a folder of its own, such as $$root$$/$$run$$", err)
		}
		if err != nil {
			return stepError(i, steps[i], err)
		}
		// Only the first step after a resume can have been begun before.
		w.record.Steps, resumed = i+1, false
		if err := w.Folder.Workspace().Save(w.record); err != nil {
			return err
		}
	}
	return nil
}

// dropUnfinishedBuild removes what an earlier attempt of a build left, if that would go at its end anyway.
// Tests that meet their own leavings, or files that a power cut damaged, could fail a sound check-in.
func (w *Workspace) dropUnfinishedBuild(ctx context.Context) error {
	old := w.record
	disposable := old.Steps > 0 && old.RemoveSaved && old.Clone == ""
	if !w.grant.Run.Process.Verdict || !disposable || Removable(w.Root, w.Folder, old) != nil {
		return nil
	}
	w.record.Steps = 0
	return Remove(ctx, w.Root, w.Folder, old)
}

func (w *Workspace) checkin(step protocol.Step) string {
	if w.takesUpOwnWork(step) {
		return w.grant.OwnWork.Checkin
	}
	return w.grant.Checkins[w.grant.Run.Source(step)]
}
