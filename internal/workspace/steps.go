package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"ocx/internal/protocol"
	"ocx/internal/sandbox/beneath"
)

// Build carries out the steps that no earlier attempt has finished. Gate is the URL of the run's
// gate, and command runs a command step in the run's sandbox.
func (w *Workspace) Build(ctx context.Context, gate string, command func(args []string) error) error {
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

func (w *Workspace) checkin(step protocol.Step) string {
	return w.grant.Checkins[w.grant.Run.Source(step)]
}

// makeFolder makes a folder in the workspace.
func (w *Workspace) makeFolder(name string) error {
	if name == "." {
		return nil
	}
	return beneath.MkdirAll(w.record.Path, name, w.owner(w.record))
}

// checkout writes the files itself, since Fossil takes several times as long, and has Fossil open them as they lie.
func (w *Workspace) checkout(ctx context.Context, into string, step protocol.Step) error {
	if err := w.files(ctx, into, step, true); err != nil {
		return err
	}
	// The clone is new, so a checkout that is here is what an earlier attempt left half made.
	if err := beneath.RemoveAll(w.record.Path, filepath.Join(into, checkoutFile)); err != nil {
		return err
	}
	box, err := w.openFossil(ctx, w.record)
	if err != nil {
		return err
	}
	defer box.close()
	// A relative path holds both in the sandbox and for a person who opens a kept workspace.
	clone, err := filepath.Rel(into, w.record.Clone)
	if err != nil {
		return err
	}
	if _, err = box.run(ctx, into, "open", "./"+clone, w.checkin(step), "--keep", "--nosync", "--force", "--nested"); err == nil {
		w.record.Checkout = into
	}
	return err
}
