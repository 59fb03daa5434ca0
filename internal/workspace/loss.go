package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"ocx/internal/protocol"
)

// noticeLoss finds that an earlier attempt had a workspace which this one lacks.
func (w *Workspace) noticeLoss() {
	_, err := os.Lstat(w.record.Path)
	w.lost = errors.Is(err, fs.ErrNotExist) && (w.record.Steps > 0 || w.grant.Moved)
	if w.lost {
		w.record.Remade = w.Number
	}
}

// Remade returns the attempt that last had to make the workspace again, or 0.
func (w *Workspace) Remade() int { return w.record.Remade }

// Loss returns what to tell the thread if the run's workspace is gone, and otherwise "".
func (w *Workspace) Loss() string {
	if !w.lost {
		return ""
	}
	steps, changedMachine := w.grant.Run.Steps(), w.grant.Moved && !w.Folder.Workspace().Exists()
	text := fmt.Sprintf("Run %s goes on in a new workspace, since its old one is gone from its machine.", w.Run)
	if changedMachine {
		text = fmt.Sprintf("Run %s goes on in a new workspace, since its old one was on a machine that has gone.", w.Run)
	}
	text += " Lost: every file that it had not committed and pushed, and any conversation that its program kept there."
	if changedMachine && slices.ContainsFunc(steps, func(s protocol.Step) bool { return s.Lasting }) {
		text += " So are its lasting folders, such as a bot's memory."
	}
	if own := w.grant.OwnWork; own.Checkin != "" && w.grant.Run.Has(protocol.StepCheckout) {
		text += fmt.Sprintf(" Its checkout is of its own last check-in, %s on the branch %s.", protocol.Short(own.Checkin), protocol.Inline(own.Branch))
	}
	return text + " It is given its objective again."
}

// takesUpOwnWork reports whether a step is to open the run's own last check-in, in place of the one that
// it names. That is the last checkout step, in a workspace that is made again.
func (w *Workspace) takesUpOwnWork(step protocol.Step) bool {
	if w.record.Remade == 0 || w.grant.OwnWork.Checkin == "" || step.Step != protocol.StepCheckout {
		return false
	}
	for _, other := range slices.Backward(w.grant.Run.Steps()) {
		if other.Step == protocol.StepCheckout {
			return other.Into == step.Into
		}
	}
	return false
}
