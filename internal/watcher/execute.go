package watcher

import (
	"context"
	"errors"
	"io"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/sandbox"
	"ocx/internal/terminal"
)

// grace is how long processes get between TERM and KILL.
const grace = 3 * time.Second

// A program is one command to run, in a sandbox of its own.
type program struct {
	args []string
	// speak, if set, gives the program its input, which ends when speak returns. Its context ends when
	// the program does, and its error ends the program.
	speak func(context.Context, *input) error
	// stdout, if set, gets a copy of the standard output, with any secrets still in it.
	stdout io.Writer
	// typist, if set, puts the program on a terminal, and takes the place of speak.
	typist func(context.Context, *terminal.Terminal, *sandbox.Box) error
	// isTurn has the program ended if it gets nowhere.
	isTurn bool
}

// A stuckError says that the kernel could not empty a sandbox, so its files may still be in use.
type stuckError struct{ error }

// view returns the run's sandbox, and a command for it that lacks only its arguments.
func (w *watcher) view() (sandbox.Spec, sandbox.Command, error) {
	spec, env, err := w.space.View()
	if !w.sharesNetwork() {
		spec.Listen = gatePort
	}
	return spec, sandbox.Command{Env: append(env, w.gateEnv()...), Dir: w.space.Dir(), Limits: kernelLimits(w.grant.Run.Limits)}, err
}

// execute runs a program, and returns how it ended once nothing of its sandbox is left. It fails if the
// program could not run or was cut short.
func (w *watcher) execute(ctx context.Context, p program) (ended protocol.Ended, err error) {
	if len(p.args) == 0 {
		return ended, errors.New("the command is empty")
	}
	spec, command, err := w.view()
	if err != nil {
		return ended, err
	}
	command.Args = p.args
	streams, err := w.openStreams(p.stdout)
	if err != nil {
		return ended, err
	}
	defer streams.close()
	box, err := w.OpenBox(ctx, spec)
	if err != nil {
		return ended, err
	}
	if listener := box.Listener(); listener != nil {
		go w.serveGate(listener)
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer w.visits.share(ctx, box)()
	defer func() {
		cancel(nil)
		if closeErr := box.Close(grace); closeErr != nil {
			err = stuckError{closeErr}
		}
	}()
	if err := w.mayStart(ctx); err != nil {
		return ended, err
	}
	if p.typist != nil {
		return w.executeOnTerminal(ctx, p, streams, box, command)
	}
	process, err := streams.start(box, command)
	if err != nil {
		return ended, err
	}
	if !w.grant.Run.Process.Retries() { // Otherwise the turn's end tells of it, and of what happens next.
		streams.busy.Go(func() { w.watchTrouble(ctx) })
	}
	if p.isTurn {
		streams.busy.Go(func() {
			if err := w.watchTurn(ctx, box, func() bool { return false }); err != nil {
				cancel(err)
			}
		})
	}
	streams.speak(func(in *input) {
		if p.speak == nil {
			return
		}
		if err := p.speak(ctx, in); err != nil {
			cancel(err)
		}
	})
	return await(ctx, box, process, w.grant.Run.Limits)
}

// A helperRun is what came of a command that a pattern has for something other than a turn.
type helperRun struct {
	succeeded      bool
	stdout, stderr string
}

func (w *watcher) runHelper(ctx context.Context, command []string) (helperRun, error) {
	printed, from := newReply(w.secrets.Load()), w.Folder.Stderr().End()
	ended, err := w.execute(ctx, program{args: w.space.Values.Command(command), stdout: printed})
	return helperRun{succeeded: ended.Succeeded(), stdout: printed.take(), stderr: w.Folder.Stderr().Tail(from, 1<<10)}, err
}
