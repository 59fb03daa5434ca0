package terminal

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// How long the next line waits, unless the program reports a turn first.
const (
	// reportedGap follows a line to a program that has reported before. It is used up only by a line
	// that starts no turn.
	reportedGap = 10 * time.Second
	// silentGap follows a paste to a program that never has, and the first line, which may start another
	// program.
	silentGap = 2 * time.Second
	// lineGap follows any other line.
	lineGap = 50 * time.Millisecond
	// startGap follows the first idle, since some programs ignore Enter for a moment. They set their
	// title once they listen, which cuts it short.
	startGap = 1500 * time.Millisecond
)

const (
	// canonicalPiece is below the 4095 bytes at which the kernel cuts a line in canonical mode.
	canonicalPiece = 4000
	// clearLine is Ctrl-E and Ctrl-U.
	clearLine = "\x05\x15"
)

// ErrEnded says that the program ended before it had read a line.
var ErrEnded = errors.New("the program has ended")

// Type waits until it is safe to type, types lines without their control characters, and returns once
// the program has read them. Calls must not overlap.
//
// A program that has turned bracketed paste on gets a paste and Enter. The header goes first in that, so
// that the line cannot be taken for a command, and a newline last, so that no completion takes the
// Enter. Any other program gets the lines alone.
func (t *Terminal) Type(ctx context.Context, header string, lines ...string) error {
	e := newEntry(header, lines...)
	return t.keepTrying(ctx, func() (<-chan struct{}, error) { return t.tryTyping(ctx, e) })
}

// Command is Type for one of the program's own commands, so nothing is put around it.
func (t *Terminal) Command(ctx context.Context, line string) error {
	e := entry{plain: printable(line) + "\n", pasted: printable(line)}
	return t.keepTrying(ctx, func() (<-chan struct{}, error) { return t.tryTyping(ctx, e) })
}

// An entry is what to type, for a program that takes no pastes and for one that does.
type entry struct{ plain, pasted string }

func newEntry(header string, lines ...string) entry {
	var plain strings.Builder
	for _, line := range lines {
		plain.WriteString(printable(line) + "\n")
	}
	return entry{plain: plain.String(), pasted: printable(header) + "\n" + plain.String()}
}

// keepTrying calls try, while the program lives, until it returns nothing to wait for.
func (t *Terminal) keepTrying(ctx context.Context, try func() (changed <-chan struct{}, err error)) error {
	for {
		if err := t.alive(ctx); err != nil {
			return err
		}
		changed, err := try()
		if changed == nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-t.config.Exited:
		case <-t.done:
		}
	}
}

func (t *Terminal) alive(ctx context.Context) error {
	if closed(t.config.Exited) || closed(t.done) {
		return ErrEnded
	}
	return context.Cause(ctx)
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return -1
		}
		return r
	}, text)
}

// safe reports whether a line may be typed now. Mu is held.
func (t *Terminal) safe() bool {
	return t.program.hold == nil && t.program.state != Working && !t.asking() && !t.drafting()
}

// drafting reports whether a viewer has a half-written line. Mu is held.
func (t *Terminal) drafting() bool { return t.draft.length > 0 && t.typists > 0 }

// tryTyping returns what to wait for if now is not the time.
func (t *Terminal) tryTyping(ctx context.Context, e entry) (changed <-chan struct{}, err error) {
	t.writing.Lock()
	t.mu.Lock()
	safe := t.safe()
	abandoned := safe && t.draft.length > 0
	if abandoned {
		t.draft = draft{}
		t.hold(lineGap)
	}
	changed = t.changed
	t.mu.Unlock()
	if safe && !abandoned {
		return nil, t.enter(ctx, e)
	}
	defer t.writing.Unlock()
	if abandoned {
		_, _ = t.master.WriteString(clearLine) // if the terminal is gone, the next try finds that out
	}
	return changed, nil
}

// enter types a line. It is called with writing held, and lets go of it.
func (t *Terminal) enter(ctx context.Context, e entry) error {
	text, gap := e.plain, lineGap
	var hold *time.Timer
	t.change(func() {
		if t.pastes() {
			text = ansi.BracketedPasteStart + e.pasted + ansi.BracketedPasteEnd + "\r"
		}
		if t.program.state != "" {
			gap = reportedGap
		} else if t.pastes() || !t.typed {
			gap = silentGap
		}
		t.hold(math.MaxInt64)
		hold, t.program.turn, t.typed = t.program.hold, true, true
	})
	defer hold.Reset(gap)

	queue, err := openQueue(t.master)
	if err == nil {
		defer queue.Close()
		err = t.writeLines(ctx, text)
	}
	t.writing.Unlock()
	// The kernel has no way to wait for an empty queue.
	for pause := time.Millisecond; err == nil; pause = min(2*pause, lookEvery) {
		gone := t.alive(ctx)
		if !unread(queue) {
			return nil
		}
		err = gone
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		case <-t.config.Exited:
		}
	}
	if gone := t.alive(ctx); gone != nil {
		return gone
	}
	return err
}

// writeLines writes text so that none is cut in canonical mode, where the end-of-file key hands over
// what has been typed of a line. A write that the program does not take ends with it, or with ctx.
func (t *Terminal) writeLines(ctx context.Context, text string) error {
	written, watched := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(watched)
		select {
		case <-written:
			return
		case <-ctx.Done():
		case <-t.config.Exited:
		}
		_ = t.master.SetWriteDeadline(time.Now()) // a closed terminal has no writer to wake
		<-written
		_ = t.master.SetWriteDeadline(time.Time{})
	}()
	defer func() { close(written); <-watched }()

	for text != "" {
		part := text[:min(len(text), canonicalPiece)]
		text = text[len(part):]
		// After a newline, the key would end the input.
		if key, canonical := endOfFile(t.master); canonical && text != "" && !strings.HasSuffix(part, "\n") {
			part += string([]byte{key})
		}
		if _, err := t.master.WriteString(part); err != nil {
			return err
		}
	}
	return nil
}

// hold keeps lines out for a time, in place of any earlier hold. Mu is held.
func (t *Terminal) hold(d time.Duration) {
	t.release()
	var timer *time.Timer
	timer = time.AfterFunc(d, func() {
		t.change(func() {
			if t.program.hold == timer {
				t.release()
			}
		})
	})
	t.program.hold = timer
}

func (t *Terminal) release() {
	p := &t.program
	if p.hold != nil {
		p.hold.Stop()
	}
	p.hold, p.turn, p.starting = nil, false, false
}
