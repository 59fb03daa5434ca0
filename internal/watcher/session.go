package watcher

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ocx/internal/protocol"
)

func (w *watcher) firstLine() string { return protocol.RunLine(w.Run, w.grant.Run.Objective) }

func (w *watcher) command() []string { return w.space.Values.Command(w.grant.Run.Process.Command) }

// converse gives one long process each delivery as a line.
func (w *watcher) converse(ctx context.Context) error {
	feed, err := w.openFeed(protocol.Working)
	if err != nil {
		return err
	}
	ended, err := w.execute(ctx, program{args: w.command(), speak: func(ctx context.Context, in *input) error {
		w.slot.Release()
		feed.show(protocol.Working, "")
		if !in.give(w.firstLine()) {
			return nil
		}
		for {
			delivery, err := feed.next(ctx)
			if err != nil || !in.give(delivery.Line) {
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

// takeTurns starts a process for each delivery, until the attempt is ended from outside.
func (w *watcher) takeTurns(ctx context.Context) error {
	feed, err := w.openFeed(protocol.Idle)
	if err != nil {
		return err
	}
	if !feed.cursor.Begun {
		feed.show(protocol.Working, "")
		if err := w.sessionTurn(ctx, feed, protocol.Delivery{Line: w.firstLine()}); err != nil {
			return err
		}
		if err := feed.begun(); err != nil {
			return err
		}
	}
	for {
		w.slot.Release()
		delivery, err := feed.next(ctx)
		if err != nil {
			return err
		}
		feed.show(protocol.Working, "")
		if w.slot, err = w.takeSlot(ctx); err != nil {
			return err
		}
		if delivery.Control == protocol.Compact {
			err = w.compact(ctx, delivery, w.compactByCommand)
		} else {
			err = w.sessionTurn(ctx, feed, delivery)
		}
		if err != nil {
			return err
		}
		if err := feed.taken(delivery); err != nil {
			return err
		}
	}
}

// sessionTurn takes a turn, and tells the thread if it failed. If that was the model's doing, or it was
// interrupted, its lines have had no answer, so the next turn is given them again, before its own.
func (w *watcher) sessionTurn(ctx context.Context, feed *feed, d protocol.Delivery) error {
	from, lines := w.Folder.Stderr().End(), slices.Concat(feed.cursor.Unanswered, []string{d.Line})
	var ended protocol.Ended
	err := feed.unlessInterrupted(ctx, d.ID, func(ctx context.Context) (err error) {
		ended, err = w.turn(ctx, strings.Join(lines, "\n"))
		return err
	})
	switch feed.cursor.Unanswered = nil; {
	case errors.Is(err, errInterrupted):
		feed.cursor.Unanswered = lines
		return nil
	case err != nil || ended.Succeeded() && ended.Why == "":
		return err
	case ended.Why != "":
		feed.cursor.Unanswered = lines
		return w.reports.note(fmt.Sprintf("Run %s could not answer: %s\n\nNothing is lost: with the next post here, it is given this one again.",
			w.Run, protocol.Inline(ended.Why)))
	case w.grant.Run.Seat != nil && slices.Contains(lines, w.firstLine()):
		feed.cursor.Unanswered = []string{w.firstLine()} // its conversation may not have begun, and must not without the duty
	}
	note := fmt.Sprintf("A turn of run %s failed: %s. The session goes on.", w.Run, protocol.Inline(ended.Summary()))
	_, keep := w.grant.Run.Process.Keep.Sizes()
	if stderr := w.Folder.Stderr().Tail(from, keep); stderr != "" {
		note += "\n\nStandard error:\n\n" + protocol.Quote(stderr)
	}
	return w.reports.note(note)
}

// turn runs the program on its input, and posts its reply. If a model call failed and the program
// gave no answer, what it printed is only its complaint, and the outcome's Why says what happened.
func (w *watcher) turn(ctx context.Context, line string) (protocol.Ended, error) {
	p := program{args: w.command(), speak: func(_ context.Context, in *input) error {
		in.write(line) // a program need not read its input
		return nil
	}}
	var printed reply
	if w.grant.Run.Process.Reply == "stdout" {
		p.stdout = &printed
	}
	posts, began := w.gate.Posts(), time.Now()
	ended, err := w.execute(ctx, p)
	text, posted := printed.text(), w.gate.Posts() > posts
	if !ended.Succeeded() || p.stdout != nil && text == "" && !posted {
		ended.Why = w.troubleSince(began)
	}
	if err == nil && text != "" && !posted && ended.Why == "" {
		err = w.reports.reply(text)
	}
	return ended, err
}
