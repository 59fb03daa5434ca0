package watcher

import (
	"context"
	"errors"
	"regexp"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/sandbox"
	"ocx/internal/terminal"
)

const (
	// pasteHeader starts each paste.
	pasteHeader = "From OCX, as one line of JSON:"
	// drawing is how long a program may take to show that it has compacted, after it has said idle.
	drawing = 3 * time.Second
	// breakOff bounds the wait for a program that has been told to break off its turn.
	breakOff = time.Minute
)

// A typist is the speaker that types a run's lines into a terminal.
type typist struct {
	feed     *feed
	terminal *terminal.Terminal
	box      *sandbox.Box
	untyped  *protocol.Delivery // the one at hand, until the program has read it
}

// typeAll types the run's own line and, for a session, each delivery.
func (t *typist) typeAll(ctx context.Context) error {
	w := t.feed.w
	if !w.grant.Run.Process.Session {
		return t.terminal.Type(ctx, pasteHeader, w.firstLine())
	}
	w.slot.Release()
	if err := t.feed.begin(ctx, t); err != nil {
		return err
	}
	for {
		if err := t.typeNext(ctx); err != nil {
			return err
		}
	}
}

// typeNext types the next delivery once the program is ready for it. If a post interrupts first, it
// breaks off the program's turn instead.
func (t *typist) typeNext(ctx context.Context) error {
	feed := t.feed
	// A bot cannot check for mail that its feed has fetched, so none is fetched during a turn.
	if feed.w.grant.Run.Seat != nil && len(feed.queue) == 0 && feed.urgent == "" {
		feed.show(protocol.Working, "")
		if ready, err := t.awaitReady(ctx); !ready {
			return err
		}
	}
	delivery, err := feed.next(ctx)
	if err != nil {
		return err
	}
	feed.showWork(delivery)
	if ready, err := t.awaitReady(ctx); !ready {
		return err
	}
	t.untyped = &delivery
	if err := feed.handle(ctx, t, delivery); err != nil {
		return err
	}
	return t.save()
}

// awaitReady waits until a line could be typed. If a post interrupts first, it breaks off the turn and reports false.
func (t *typist) awaitReady(ctx context.Context) (bool, error) {
	err := t.feed.unlessInterrupted(ctx, "", t.terminal.Ready)
	if errors.Is(err, errInterrupted) {
		return false, t.terminal.Interrupt(ctx, t.feed.w.grant.Run.Process.InterruptKeys)
	}
	return err == nil, err
}

// save saves the cursor, past the delivery at hand.
func (t *typist) save() error {
	delivery := t.untyped
	if delivery == nil {
		return t.feed.save()
	}
	t.untyped = nil
	return t.feed.taken(*delivery)
}

// turn types lines, which are then the program's. If it says when a turn ends, turn waits for that.
func (t *typist) turn(ctx context.Context, lines []string) (result, error) {
	w, began := t.feed.w, time.Now()
	if err := t.terminal.Type(ctx, pasteHeader, lines...); err != nil {
		return result{}, err
	}
	t.feed.cursor.Unanswered = nil
	if err := t.save(); err != nil || !w.grant.Run.Process.HasTurns() {
		return result{}, err
	}
	t.feed.show(protocol.Working, "")

	watched, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		if err := w.watchTurn(watched, t.box, t.waitsForPerson); err != nil {
			stop(err)
		}
	}()
	ready, err := t.awaitReady(watched)
	if r, gotNowhere := w.gotNowhere(err, began); gotNowhere {
		return r, t.breakOff(ctx)
	}
	if trouble := w.troubleSince(began); ready && trouble.Main {
		return result{trouble: trouble}, nil
	}
	return result{}, err
}

// waitsForPerson reports whether the program has asked something at its terminal, or someone there is writing.
func (t *typist) waitsForPerson() bool {
	status, _ := t.terminal.Status()
	return status.State == terminal.Blocked || status.Drafting
}

// breakOff ends a turn that is getting nowhere. A program that does not heed that is past talking to.
func (t *typist) breakOff(ctx context.Context) error {
	deaf := ending{Outcome: protocol.Lost, Why: "Its turn got nowhere, and its program did not answer the keys that break one off."}
	ctx, cancel := context.WithTimeoutCause(ctx, breakOff, deaf)
	defer cancel()
	if err := t.terminal.Interrupt(ctx, t.feed.w.grant.Run.Process.InterruptKeys); err != nil {
		return err
	}
	return t.terminal.Ready(ctx)
}

func (t *typist) compact(ctx context.Context, how protocol.Compaction, done *regexp.Regexp) (bool, string, error) {
	if err := t.command(ctx, how.Line); err != nil {
		return false, "", err
	}
	for patience := time.After(drawing); ; {
		_, changed := t.terminal.Status()
		if done.MatchString(t.terminal.Text()) {
			return true, "", nil
		}
		select {
		case <-changed:
		case <-patience:
			return false, t.terminal.Text(), nil
		}
	}
}

func (t *typist) clear(ctx context.Context, how protocol.Clearing) (bool, string, error) {
	err := t.command(ctx, how.Line)
	return err == nil, "", err
}

// command types one of the program's own commands, and waits until it is done.
func (t *typist) command(ctx context.Context, line string) error {
	if err := t.terminal.Command(ctx, line); err != nil {
		return err
	}
	return t.terminal.Ready(ctx)
}
