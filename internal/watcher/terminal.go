package watcher

import (
	"context"
	"errors"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/sandbox"
	"ocx/internal/terminal"
)

// useTerminal runs the program on a terminal, and types its lines in.
func (w *watcher) useTerminal(ctx context.Context) error {
	feed, err := w.openFeed(protocol.Working)
	if err != nil {
		return err
	}
	ended, err := w.execute(ctx, program{args: w.command(), typist: func(ctx context.Context, t *terminal.Terminal, box *sandbox.Box) error {
		return (&typist{feed: feed, terminal: t, box: box}).typeAll(ctx)
	}})
	if err != nil {
		return err
	}
	if !ended.Succeeded() {
		ended.Why = w.versionWords(ctx)
	}
	return ending(ended)
}

// executeOnTerminal is the rest of execute, for a program with a typist. The terminal's transcript
// is its standard output.
func (w *watcher) executeOnTerminal(ctx context.Context, p program, s *streams, box *sandbox.Box, command sandbox.Command) (protocol.Ended, error) {
	transcript := s.theirs[1]
	process, t, err := startOnTerminal(box, command, terminal.Config{
		AwaitIdle: w.grant.Run.Process.TerminalReady == "status", Secrets: w.secrets.Load(), Transcript: transcript,
		KeyRefused: func() bool { return w.troubleSince(time.Time{}).Words != "" },
	})
	if err != nil {
		return protocol.Ended{}, err
	}
	s.theirs[1] = nil
	w.visits.offer(t)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if !w.grant.Run.Process.HasTurns() {
		s.busy.Go(func() { w.watchTrouble(ctx) })
	}
	s.busy.Go(func() { w.watchStatus(ctx, t) })
	s.busy.Go(func() { w.watchScreens(ctx, t) })
	s.busy.Go(func() {
		defer transcript.Close()
		if err := p.typist(ctx, t, box); err != nil && !errors.Is(err, terminal.ErrEnded) {
			cancel(err)
		}
		<-ctx.Done()
		t.Close(grace + time.Second) // what it prints on its way out is kept too
	})
	return await(ctx, box, process, w.grant.Run.Limits)
}

func startOnTerminal(box *sandbox.Box, command sandbox.Command, config terminal.Config) (*sandbox.Process, *terminal.Terminal, error) {
	command.Terminal = new(sandbox.Size(config.Size.Fit()))
	command.Env = append([]string{"TERM=" + terminal.Name}, command.Env...)
	process, err := box.Start(command)
	if err != nil {
		return nil, nil, err
	}
	config.Exited = process.Done()
	return process, terminal.New(process.Terminal(), config), nil
}

// watchStatus tells the server what the program is doing.
func (w *watcher) watchStatus(ctx context.Context, t *terminal.Terminal) {
	attach := "ocx attach " + protocol.Short(w.Run)
	var last terminal.Status
	for {
		status, changed := t.Status()
		if status != last {
			last = status
			w.progress.tellOfProgram(activityOf(status, attach))
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func activityOf(status terminal.Status, attach string) (activity protocol.Activity, detail string) {
	if status.Drafting {
		detail = "holding posts: someone at its terminal has a half-written line"
	}
	switch status.State {
	case terminal.Blocked:
		return protocol.Blocked, "it is waiting at its terminal: " + attach
	case terminal.Idle:
		return protocol.Idle, detail
	}
	return protocol.Working, detail
}

// tellOfProgram records what a program on a terminal says of itself. That stands in for the feed's
// word, unless a guard holds the deliveries.
func (t *teller) tellOfProgram(activity protocol.Activity, detail string) {
	t.tell(func(*protocol.Progress) { t.activity, t.detail = activity, detail })
}
