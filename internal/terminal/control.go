package terminal

import (
	"context"
	"time"
)

// Ready waits until a line could be typed.
func (t *Terminal) Ready(ctx context.Context) error {
	return t.pressWhen(ctx, func() (string, bool) { return "", t.safe() })
}

// Interrupt presses the keys that break off a turn, if the program is in one. While it asks a question,
// or a person has half written a line, the keys would mean something else, so they wait.
func (t *Terminal) Interrupt(ctx context.Context, keys string) error {
	return t.pressWhen(ctx, func() (string, bool) {
		if t.program.state == Working && !t.drafting() {
			return keys, true
		}
		return "", t.safe()
	})
}

// Answer presses keys only if the program is stuck, and its screen is one that fits. It reports whether it did.
func (t *Terminal) Answer(ctx context.Context, fits func(screen string) bool, keys string) (pressed bool) {
	err := t.pressWhen(ctx, func() (string, bool) {
		if pressed = t.program.stuck && fits(t.screen.text()); !pressed {
			return "", true
		}
		t.program.stuck, t.program.screen, t.program.since = false, "", time.Now() // what it shows next is another question
		return keys, true
	})
	t.lookAgain()
	return pressed && err == nil
}

// pressWhen calls choose, with mu held, at each change until it is done. Nothing else is written
// between its choice and its keys.
func (t *Terminal) pressWhen(ctx context.Context, choose func() (keys string, done bool)) error {
	return t.keepTrying(ctx, func() (<-chan struct{}, error) {
		t.writing.Lock()
		defer t.writing.Unlock()
		t.mu.Lock()
		keys, done := choose()
		changed := t.changed
		t.mu.Unlock()
		if !done {
			return changed, nil
		}
		return nil, t.writeLines(ctx, keys)
	})
}
