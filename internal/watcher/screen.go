package watcher

import (
	"context"
	"crypto/rand"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/terminal"
	"ocx/internal/tool"
)

// maxScreens is how many screens are asked about while a program stays blocked. One with a clock on it
// would otherwise never stop.
const maxScreens = 5

// A sighting is a screen that a program is stuck on.
type sighting struct {
	known protocol.Screen // the zero Screen if it is not
	text  string          // of a known screen, only the part that is its shape
}

func (w *watcher) recognise(text string) sighting {
	for _, known := range w.grant.Run.Process.Screens {
		if part := known.Find(text); part != "" {
			return sighting{known, part}
		}
	}
	return sighting{text: text}
}

// watchScreens puts each screen that the program is stuck on to a person, one at a time.
func (w *watcher) watchScreens(ctx context.Context, t *terminal.Terminal) {
	for asked := 0; ctx.Err() == nil; {
		status, changed := t.Status()
		if !status.Stuck {
			asked = 0
		} else if asked < maxScreens {
			asked++
			if w.askAbout(ctx, t, w.recognise(status.Screen), asked == maxScreens) {
				asked = 0
			}
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// askAbout keeps a question open while a screen stands, or the last one while the program is stuck at
// all. It reports whether it pressed the keys of an answer.
func (w *watcher) askAbout(ctx context.Context, t *terminal.Terminal, s sighting, last bool) (pressed bool) {
	fits := func(screen string) bool { return w.recognise(screen).text == s.text }
	req := protocol.ScreenRequest{Attempt: w.Attempt, ID: rand.Text(), Text: s.text, Answers: s.known.Names()}
	w.sendScreen(ctx, req)

	standing, gone := context.WithCancel(ctx)
	defer gone()
	go func() {
		defer gone()
		for status, changed := t.Status(); status.Stuck && (last || fits(status.Screen)); status, changed = t.Status() {
			select {
			case <-changed:
			case <-standing.Done():
				return
			}
		}
	}()
	closing := "The screen has changed, so no key is pressed."
	for req.Wait = true; len(req.Answers) > 0 && retry.Sleep(standing, listenAfter/5) == nil; {
		if note := w.sendScreen(standing, req).Note; note != "" {
			answer := s.known.Answers[max(protocol.Picks(note, req.Answers), 0)]
			if pressed = t.Answer(ctx, fits, answer.Keys); pressed {
				closing = "The screen has the answer " + answer.Name + "."
			}
			gone()
		}
	}
	<-standing.Done()
	if ctx.Err() == nil { // otherwise the attempt's end closes it
		w.sendScreen(ctx, protocol.ScreenRequest{Attempt: w.Attempt, Closing: closing})
	}
	return pressed
}

func (w *watcher) sendScreen(ctx context.Context, req protocol.ScreenRequest) protocol.Decision {
	decision, err := retry.Do(ctx, w.Log, "ask about the screen", func() (protocol.Decision, error) {
		return w.Client.Screen(ctx, req)
	}, tool.Conflict, tool.NotFound, tool.Invalid, tool.Refused)
	if err != nil && ctx.Err() == nil {
		w.Log.Error("cannot ask about the screen", "why", err)
	}
	return decision
}
