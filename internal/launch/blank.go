package launch

import (
	"os"
	"os/exec"
	"slices"

	"ocx/internal/runstate"
	"ocx/internal/sandbox/proc"
)

// A blank is a watcher that has started, and has no run yet.
type blank struct {
	*proc.Keeper
	args    []string
	handoff *os.File
}

// blank starts a watcher that could take a's run, or any other of the same login.
func (l local) blank(a runstate.Assignment, stdin, log *os.File) (*blank, error) {
	near, far, err := runstate.NewHandoff()
	if err != nil {
		return nil, err
	}
	defer far.Close()
	b := &blank{args: l.blankCommand(a), handoff: near}
	cmd := exec.Command(b.args[0], b.args[1:]...)
	cmd.Dir, cmd.ExtraFiles = "/", []*os.File{far}
	if stdin != nil {
		cmd.Stdin = stdin
	}
	if log != nil {
		cmd.Stdout, cmd.Stderr = log, log
	}
	mode := proc.Shared
	if a.Settings.Namespaces {
		mode = proc.Isolated
	}
	if b.Keeper, err = proc.Spawn(cmd, mode); err != nil {
		near.Close()
		return nil, err
	}
	return b, nil
}

func (l local) blankCommand(a runstate.Assignment) []string {
	a.Run = runstate.AnyRun
	return l.command(a)
}

// hand gives the watcher its run, and ends it if it cannot have it.
func (b *blank) hand(run string, log *os.File, slot *runstate.Slot) error {
	defer b.handoff.Close()
	err := runstate.Hand(b.handoff, run, log, slot)
	if err != nil {
		b.Abandon()
	}
	return err
}

func (b *blank) discard() {
	b.handoff.Close()
	b.Abandon()
}

// takeSpare returns the spare if it can watch a's run, or nil. A watcher's own start is a sixth of a run's.
func (l local) takeSpare(a runstate.Assignment) *blank {
	b, ok := l.spares.Take()
	if ok && !slices.Equal(b.args, l.blankCommand(a)) {
		b.discard()
		return nil
	}
	return b
}
