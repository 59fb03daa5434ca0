package watcher

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/service"
	"ocx/internal/tool"
)

const (
	// maxCompaction bounds a compaction or a clearing, for which all posts wait.
	maxCompaction = 10 * time.Minute
	// maxOpeningLine is how much of each line a new conversation is given. A longer one may be what broke the last.
	maxOpeningLine = 32 << 10
)

const newConversationNotice = "This is a new conversation: the last one has been given up. Your files, and your commits, are as you left them, " +
	"so look at them before you go on. Under `earlier` is the end of your thread, which you need not answer again."

var errSlowCompaction = errors.New("it was not done within " + maxCompaction.String())

// obey carries out a delivery that asks for a compaction or a clearing, and tells the thread how that went.
func (f *feed) obey(ctx context.Context, s speaker, d protocol.Delivery) error {
	var failure string
	var err error
	switch d.Control {
	case protocol.Compact:
		failure, err = f.compact(ctx, s)
	case protocol.Clear:
		failure, err = f.clear(ctx, s, &f.cursor.Unanswered)
	default:
		// No turn has failed. One long process is no longer stuck, until its next call fails.
		f.w.gate.ForgetTrouble()
		f.w.gateChanged()
		return nil
	}
	if err != nil {
		return err
	}
	if failure == "" && f.cursor.Setback.Trouble.Stuck() {
		f.retryNow()
	}
	return f.w.reports.note(d.Control.Note(d.ID, failure))
}

// mendHistory applies the next remedy to a conversation that the provider refuses, and reports whether
// there was one.
func (f *feed) mendHistory(ctx context.Context, s speaker, e *effort) (bool, error) {
	process, why := f.w.grant.Run.Process, troubleWords(e.result.trouble)
	if process.Compact != nil && !e.compacted {
		e.compacted = true
		began := time.Now()
		failure, err := f.compact(ctx, s)
		if err != nil {
			return false, err
		}
		if failure == "" {
			return true, f.w.tellOfRemedy(why, "Its conversation has been compacted, and it goes on.")
		}
		// An outage, a refused key or a cap is no reason to give a conversation up.
		if trouble := f.w.troubleSince(began); slices.Contains([]service.Cause{service.Passing, service.BadKey, service.Capped}, trouble.Cause) {
			e.result.trouble = trouble
			return false, nil
		}
	}
	if process.Clear == nil || e.cleared {
		return false, nil
	}
	e.cleared = true
	if failure, err := f.clear(ctx, s, &e.lines); failure != "" || err != nil {
		return false, err
	}
	return true, f.w.tellOfRemedy(why, "It goes on in a new conversation, with the same files, its objective and the end of this thread.")
}

// compact has the program shorten its conversation, and returns why it did not, in Markdown.
func (f *feed) compact(ctx context.Context, s speaker) (failure string, err error) {
	how := f.w.grant.Run.Process.Compact
	if how == nil {
		return "its pattern has no `process.compact`.", nil
	}
	done, err := regexp.Compile(how.Done)
	if err != nil {
		return "", err
	}
	clear(f.repeats)
	return f.w.confirmed(ctx, func(ctx context.Context) (bool, string, error) { return s.compact(ctx, *how, done) })
}

// clear has the program begin a new conversation, and returns why it did not, in Markdown. Before the
// lines that wait, it puts what the program needs to know.
func (f *feed) clear(ctx context.Context, s speaker, lines *[]string) (failure string, err error) {
	how := f.w.grant.Run.Process.Clear
	if how == nil {
		return "its pattern has no `process.clear`.", nil
	}
	failure, err = f.w.confirmed(ctx, func(ctx context.Context) (bool, string, error) { return s.clear(ctx, *how) })
	if failure != "" || err != nil {
		return failure, err
	}
	clear(f.repeats)
	opening := []string{protocol.Abridge(f.w.firstLine(), maxOpeningLine), protocol.NoticeLine(newConversationNotice, f.recap(ctx)...)}
	for _, line := range *lines {
		if !protocol.IsNotice(line) {
			opening = withLine(opening, protocol.Abridge(line, maxOpeningLine))
		}
	}
	*lines = opening
	return "", context.Cause(ctx)
}

// recap returns the end of the session's thread. Without it the program can still read that by itself.
func (f *feed) recap(ctx context.Context) (lines []json.RawMessage) {
	recap, err := retry.Do(ctx, f.w.Log, "ask for the thread", func() (protocol.Feed, error) {
		return f.w.Client.Recap(ctx, protocol.FeedRequest{Attempt: f.w.Attempt, After: f.cursor.After})
	}, tool.Setup, tool.Conflict, tool.NotFound)
	if err != nil {
		f.w.Log.Warn("cannot give a new conversation its thread", "why", err)
	}
	for _, d := range recap.Deliveries {
		lines = append(lines, json.RawMessage(d.Line))
	}
	return lines
}

// confirmed does a compaction or a clearing, and returns why that failed, in Markdown.
func (w *watcher) confirmed(ctx context.Context, do func(context.Context) (confirmed bool, shown string, err error)) (failure string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxCompaction, errSlowCompaction)
	defer cancel()
	w.gate.ForgetTrouble()
	began := time.Now()
	switch confirmed, shown, err := do(ctx); {
	case errors.Is(err, errSlowCompaction):
		return err.Error(), nil
	case err != nil || confirmed:
		return "", err
	default:
		why := cmp.Or(troubleWords(w.troubleSince(began)), "the program did not confirm it")
		shown = strings.ToValidUTF8(shown[max(len(shown)-2000, 0):], "")
		return protocol.Inline(why) + ". It showed:\n\n" + protocol.Quote(shown), nil
	}
}
