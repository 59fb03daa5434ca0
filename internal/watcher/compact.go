package watcher

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/terminal"
)

const (
	// maxCompaction bounds a compaction, for which all posts wait.
	maxCompaction = 10 * time.Minute
	// drawing is how long a program may take to show that it has compacted, after it has said idle.
	drawing = 3 * time.Second
)

var errSlowCompaction = errors.New("it was not done within " + maxCompaction.String())

// A compactor has the program compact its conversation. It returns what the program showed, if that
// does not confirm it.
type compactor func(ctx context.Context, how protocol.Compaction, done *regexp.Regexp) (confirmed bool, shown string, err error)

// compact carries out a delivery that asks for a compaction, and tells the thread how that went.
func (w *watcher) compact(ctx context.Context, d protocol.Delivery, do compactor) error {
	how := w.grant.Run.Process.Compact
	if how == nil {
		return w.tellCompaction(d, "its pattern has no `process.compact`.")
	}
	done, err := regexp.Compile(how.Done)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxCompaction, errSlowCompaction)
	defer cancel()
	began := time.Now()
	confirmed, shown, err := do(ctx, *how, done)
	switch trouble := w.troubleSince(began); {
	case errors.Is(err, errSlowCompaction):
		return w.tellCompaction(d, err.Error())
	case err != nil:
		return err
	case confirmed:
		return w.tellCompaction(d, "")
	default:
		shown = strings.ToValidUTF8(shown[max(len(shown)-2000, 0):], "")
		return w.tellCompaction(d, protocol.Inline(cmp.Or(trouble, "the program did not confirm it"))+". It showed:\n\n"+protocol.Quote(shown))
	}
}

func (w *watcher) tellCompaction(d protocol.Delivery, failure string) error {
	return w.reports.note(protocol.CompactionNote(d.ID, failure))
}

// compactByCommand is the compactor of a turn-per-post session.
func (w *watcher) compactByCommand(ctx context.Context, how protocol.Compaction, done *regexp.Regexp) (bool, string, error) {
	var printed reply
	from := w.Folder.Stderr().End()
	ended, err := w.execute(ctx, program{args: w.space.Values.Command(how.Command), stdout: &printed})
	return ended.Succeeded() && done.MatchString(printed.text()), w.Folder.Stderr().Tail(from, 1<<10) + printed.text(), err
}

// compactByTyping returns the compactor of a terminal.
func compactByTyping(t *terminal.Terminal) compactor {
	return func(ctx context.Context, how protocol.Compaction, done *regexp.Regexp) (bool, string, error) {
		if err := t.Command(ctx, how.Line); err != nil {
			return false, "", err
		}
		if err := t.Ready(ctx); err != nil {
			return false, "", err
		}
		for patience := time.After(drawing); ; {
			_, changed := t.Status()
			if done.MatchString(t.Text()) {
				return true, "", nil
			}
			select {
			case <-changed:
			case <-patience:
				return false, t.Text(), nil
			}
		}
	}
}
