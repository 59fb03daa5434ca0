package watcher

import (
	"context"
	"errors"
	"strings"
	"time"

	"ocx/internal/gate"
	"ocx/internal/protocol"
)

// answerPause is how long a program with `background` must have printed nothing more, for what it has
// printed to count as its whole answer. One that has nothing left to do exits sooner.
const answerPause = 2 * time.Second

var errTurnOver = errors.New("the turn is over")

// A result says how a turn went. One that says nothing went well.
type result struct {
	ended   protocol.Ended // how its process ended, if it did so by itself
	trouble gate.Trouble   // the failed model call that kept it from answering
	stalled bool
	stderr  string // the end of it, if the program failed
}

// crashed reports whether the program failed for a reason of its own.
func (r result) crashed() bool {
	return r.ended.Outcome != "" && !r.ended.Succeeded() && r.trouble.Words == ""
}

func (r result) answered() bool { return !r.stalled && r.trouble.Words == "" && !r.crashed() }

// A turn is one process that has been given lines.
type turn struct {
	w          *watcher
	began      time.Time
	stderrFrom int64
	printed    *reply
	posts      int    // how many posts the run had made by its last answer
	lastAnswer string // of this process

	cancel context.CancelCauseFunc
	over   chan struct{}  // closed once nothing of its sandbox is left
	ended  protocol.Ended // set before over is closed
	err    error          // likewise
}

// startTurn runs the program on its input. The caller must end the turn.
func (w *watcher) startTurn(ctx context.Context, lines []string) *turn {
	ctx, cancel := context.WithCancelCause(ctx)
	t := &turn{
		w: w, began: time.Now(), stderrFrom: w.Folder.Stderr().End(), printed: newReply(w.secrets.Load()), posts: w.gate.Posts(),
		cancel: cancel, over: make(chan struct{}),
	}
	p := program{args: w.command(), isTurn: true, speak: func(_ context.Context, in *input) error {
		in.write(strings.Join(lines, "\n")) // a program need not read its input
		return nil
	}}
	if t.replies() {
		p.stdout = t.printed
	}
	go func() {
		defer close(t.over)
		t.ended, t.err = w.execute(ctx, p)
	}()
	return t
}

func (t *turn) replies() bool { return t.w.grant.Run.Process.Reply == "stdout" }

func (t *turn) isOver() bool {
	select {
	case <-t.over:
		return true
	default:
		return false
	}
}

// awaitAnswer waits until the process has ended or, with `background`, has printed an answer.
func (t *turn) awaitAnswer(ctx context.Context) error {
	var printing <-chan struct{}
	if t.w.grant.Run.Process.Background {
		printing = t.printed.news
	}
	var paused <-chan time.Time
	for {
		select {
		case <-printing:
			paused = time.After(answerPause)
		case <-paused:
			return nil
		case <-t.over:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// end ends the process, if it still runs, and returns what kept it from running or from ending.
func (t *turn) end(cause error) error {
	t.cancel(cause)
	<-t.over
	if _, gotNowhere := t.w.gotNowhere(t.err, t.began); gotNowhere || errors.Is(t.err, cause) {
		return nil
	}
	return t.err
}

// conclude posts the answer, and says how the turn has gone so far. If a model call failed and the
// program gave no answer, what it printed is only its complaint.
func (t *turn) conclude() (result, error) {
	var r result
	over := t.isOver()
	text := t.printed.take()
	posts := t.w.gate.Posts()
	posted := posts > t.posts
	t.posts = posts
	trouble := t.w.troubleSince(t.began)
	switch {
	case !over && trouble.Main:
		r.trouble = trouble
	case !over:
	case t.err != nil:
		r, _ = t.w.gotNowhere(t.err, t.began) // Any other error is the one that end returns.
		return r, t.end(errTurnOver)
	default:
		r.ended = t.ended
		if !t.ended.Succeeded() || t.replies() && text == "" && !posted {
			r.trouble = trouble
		}
	}
	if r.crashed() {
		_, keep := t.w.grant.Run.Process.Keep.Sizes()
		r.stderr = t.w.Folder.Stderr().Tail(t.stderrFrom, keep)
	}
	if text == "" || text == t.lastAnswer || posted || r.trouble.Words != "" {
		return r, nil
	}
	t.lastAnswer = text
	return r, t.w.reports.reply(text)
}

// follow posts what a process that has answered goes on to say, until it ends, fails, or ctx ends.
func (t *turn) follow(ctx context.Context) (result, error) {
	for {
		cut := t.awaitAnswer(ctx)
		over := t.isOver()
		r, err := t.conclude()
		if cut != nil || over || err != nil || !r.answered() {
			return r, err
		}
	}
}
