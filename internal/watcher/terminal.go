package watcher

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/sandbox"
	"ocx/internal/terminal"
)

const (
	// pasteHeader starts each paste.
	pasteHeader = "From OCX, as one line of JSON:"
	// maxScreens is how many screens the thread is shown while a program stays blocked. One with a
	// clock on it would otherwise never stop.
	maxScreens = 5
)

// useTerminal runs the program on a terminal, and types its lines in.
func (w *watcher) useTerminal(ctx context.Context) error {
	feed, err := w.openFeed(protocol.Working)
	if err != nil {
		return err
	}
	ended, err := w.execute(ctx, program{args: w.command(), typist: func(ctx context.Context, t *terminal.Terminal) error {
		session := w.grant.Run.Process.Session
		if session {
			w.slot.Release()
		}
		if err := t.Type(ctx, pasteHeader, w.firstLine()); err != nil || !session {
			return err
		}
		for {
			delivery, err := feed.next(ctx)
			if err != nil {
				return err
			}
			feed.show(protocol.Working, "") // no guard holds it any longer
			if err := t.Type(ctx, pasteHeader, delivery.Line); err != nil {
				return err
			}
			if err := feed.taken(delivery); err != nil {
				return err
			}
		}
	}})
	if err != nil {
		return err
	}
	return ending(ended)
}

// executeOnTerminal is the rest of execute, for a program with a typist. The terminal's transcript
// is its standard output.
func (w *watcher) executeOnTerminal(ctx context.Context, p program, s *streams, box *sandbox.Box, command sandbox.Command) (protocol.Ended, error) {
	transcript := s.theirs[1]
	process, t, err := startOnTerminal(box, command, terminal.Config{
		AwaitIdle: w.grant.Run.Process.TerminalReady == "status", Secrets: w.secrets.Load(), Transcript: transcript,
		KeyRefused: func() bool { return w.troubleSince(time.Time{}) != "" },
	})
	if err != nil {
		return protocol.Ended{}, err
	}
	s.theirs[1] = nil
	w.visits.offer(t)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.busy.Go(func() { w.watchTrouble(ctx) })
	s.busy.Go(func() { w.watchScreen(ctx, t) })
	s.busy.Go(func() {
		defer transcript.Close()
		if err := p.typist(ctx, t); err != nil && !errors.Is(err, terminal.ErrEnded) {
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

// watchScreen tells the server what the program is doing, and the thread what it is stuck on.
func (w *watcher) watchScreen(ctx context.Context, t *terminal.Terminal) {
	attach := "ocx attach " + protocol.Short(w.Run)
	var last terminal.Status
	told := map[string]bool{}
	for {
		status, changed := t.Status()
		if status != last {
			last = status
			w.progress.tellOfProgram(activityOf(status, attach))
		}
		if !status.Stuck {
			clear(told)
		} else if !told[status.Screen] && len(told) < maxScreens {
			told[status.Screen] = true
			if err := w.reports.note(blockedNote(w.Run, attach, status.Screen)); err != nil {
				w.Log.Error("cannot say that the run is blocked", "why", err)
			}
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

func blockedNote(run, attach, screen string) string {
	shown := "Its screen is blank."
	if screen != "" {
		shown = "Its screen:\n\n" + protocol.Quote(screen)
	}
	return fmt.Sprintf("Run %s is blocked: it is waiting for an answer at its terminal, and gets no posts until it has one. "+
		"To answer, run `%s`, or type at the terminal on its page.\n\n%s", run, attach, shown)
}

// tellOfProgram records what a program on a terminal says of itself. That stands in for the feed's
// word, unless a guard holds the deliveries.
func (t *teller) tellOfProgram(activity protocol.Activity, detail string) {
	t.tell(func(*protocol.Progress) { t.activity, t.detail = activity, detail })
}
