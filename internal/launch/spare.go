package launch

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"ocx/internal/retry"
	"ocx/internal/runstate"
	"ocx/internal/sandbox/proc"
)

const (
	// spareDelay keeps a spare's start off the processors while the last run starts.
	spareDelay = 100 * time.Millisecond
	// spareLife is how long a spare waits for a run. After that a quiet node has no process.
	spareLife = time.Minute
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

// spares keeps one blank ready after each start. Runs come in bursts, and a watcher's own start is a
// sixth of a run's.
type spares struct {
	keeping sync.Mutex // held while one is on offer
	offer   chan *blank
}

// keepSpare offers a blank like a's watcher, unless one is on offer.
func (l local) keepSpare(ctx context.Context, a runstate.Assignment) {
	if retry.Sleep(ctx, spareDelay) != nil || !l.spares.keeping.TryLock() {
		return
	}
	defer l.spares.keeping.Unlock()
	b, err := l.blank(a, nil, nil)
	if err != nil {
		return // The next start will say why.
	}
	select {
	case l.spares.offer <- b:
		return
	case <-time.After(spareLife):
	case <-ctx.Done():
	}
	b.discard()
}

// takeSpare returns the spare if it can watch a's run, or nil.
func (l local) takeSpare(a runstate.Assignment) *blank {
	select {
	case b := <-l.spares.offer:
		if slices.Equal(b.args, l.blankCommand(a)) {
			return b
		}
		b.discard()
	default:
	}
	return nil
}
