package watcher

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/service"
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
			if err != nil {
				return err
			}
			if delivery.Control.ForWatcher() {
				err = feed.obey(ctx, nil, delivery) // Such a pattern has no way to compact or clear, which the thread is told.
			} else if !in.give(delivery.Line) {
				return nil
			}
			if err != nil {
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

// takeTurns starts a process for each delivery, until the attempt is ended from outside. A run that is
// no session has only its own line, and ends once that has had its turn.
func (w *watcher) takeTurns(ctx context.Context) (err error) {
	feed, err := w.openFeed(protocol.Idle)
	if err != nil {
		return err
	}
	program := &processPerTurn{feed: feed}
	defer func() {
		if endErr := program.endBackground(); endErr != nil {
			err = endErr
		}
	}()
	if !feed.cursor.Begun || !w.grant.Run.Process.Session {
		if err := feed.begin(ctx, program); err != nil {
			return err
		}
	}
	for {
		w.slot.Release()
		delivery, err := program.next(ctx)
		if err != nil {
			return err
		}
		feed.showWork(delivery)
		if w.slot, err = w.takeSlot(ctx); err != nil {
			return err
		}
		program.after = delivery.ID
		if delivery.Cause != "" { // It is none of the watcher's own.
			program.relapses = 0
		}
		if err := feed.handle(ctx, program, delivery); err != nil {
			return err
		}
		if err := feed.taken(delivery); err != nil {
			return err
		}
	}
}

// processPerTurn is the speaker that starts a process for each turn.
type processPerTurn struct {
	feed       *feed
	after      string // the delivery that is being answered
	background *turn  // the last turn, if its process has gone on after its answer
	relapses   int    // how often in a row, with no delivery between, work in the background has soon failed
}

func (p *processPerTurn) turn(ctx context.Context, lines []string) (result, error) {
	t := p.feed.w.startTurn(ctx, lines)
	if cut := p.feed.unlessInterrupted(ctx, p.after, t.awaitAnswer); cut != nil {
		if err := t.end(cut); err != nil {
			return result{}, err
		}
		if t.err != nil { // Otherwise it had finished by itself, and its answer counts.
			return result{}, cut
		}
	}
	r, err := t.conclude()
	if err == nil && r.answered() && r.ended.Outcome == "" {
		p.background = t
		return r, nil
	}
	if endErr := t.end(errTurnOver); endErr != nil {
		return r, endErr
	}
	return r, err
}

// next waits for the next delivery. Meanwhile, work in the background may finish and report. What is
// left of it is then ended, since two processes cannot share one conversation.
func (p *processPerTurn) next(ctx context.Context) (protocol.Delivery, error) {
	if p.background == nil {
		return p.feed.next(ctx)
	}
	began := p.background.began
	both, stop := context.WithCancel(ctx)
	var followed result
	done := make(chan error)
	go func() {
		var err error
		followed, err = p.background.follow(both)
		stop()
		done <- err
	}()
	p.feed.restDetail = "work that it started goes on in the background"
	delivery, feedErr := p.feed.next(both)
	p.feed.restDetail = ""
	stop()
	switch err := errors.Join(<-done, p.endBackground()); {
	case err != nil:
		return delivery, err
	case feedErr == nil || !errors.Is(feedErr, context.Canceled):
		return delivery, feedErr
	case followed.trouble.Main:
		return p.afterFailedBackground(ctx, followed, began)
	}
	return p.feed.next(ctx)
}

// afterFailedBackground is next for when a model call has failed after the answer. The program is given a
// turn to see to that. No loop guard counts such turns, so they are bounded here.
func (p *processPerTurn) afterFailedBackground(ctx context.Context, r result, began time.Time) (protocol.Delivery, error) {
	if time.Since(began) > longestPause {
		p.relapses = 0
	}
	p.relapses++
	notice := protocol.NoticeLine(backgroundNotice)
	var err error
	switch {
	case p.relapses >= maxRelapses:
		trouble := protocol.Trouble{
			Why: "its work in the background keeps failing; " + troubleWords(r.trouble), Fix: "ocx resume " + protocol.Short(p.feed.w.Run),
		}
		p.feed.cursor.Unanswered = []string{notice}
		err = p.feed.stuck(trouble, fmt.Sprintf("Run %s is stuck: %s\n\nIt goes on with the next post here, or after `%s`.",
			p.feed.w.Run, protocol.Inline(trouble.Why), trouble.Fix))
	case r.trouble.Cause == service.Passing:
		err = p.feed.fail(ctx, r, []string{notice})
	default:
		return protocol.Delivery{Line: notice}, nil
	}
	if err := errors.Join(err, p.feed.save()); err != nil {
		return protocol.Delivery{}, err
	}
	return p.feed.next(ctx)
}

// maxRelapses is how many failures of its work in the background leave a session stuck.
const maxRelapses = 3

const backgroundNotice = "A call to your model failed after your last answer, and your background work was ended. Finish or report what is left of it."

func (p *processPerTurn) endBackground() error {
	t := p.background
	if t == nil {
		return nil
	}
	p.background = nil
	return t.end(errTurnOver)
}

func (p *processPerTurn) compact(ctx context.Context, how protocol.Compaction, done *regexp.Regexp) (bool, string, error) {
	ran, err := p.feed.w.runHelper(ctx, how.Command)
	return ran.succeeded && done.MatchString(ran.stdout), ran.stderr + ran.stdout, err
}

func (p *processPerTurn) clear(ctx context.Context, how protocol.Clearing) (bool, string, error) {
	ran, err := p.feed.w.runHelper(ctx, how.Command)
	return ran.succeeded, ran.stderr + ran.stdout, err
}
