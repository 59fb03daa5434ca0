package record

import (
	"context"
	"fmt"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/store"
)

// Screen asks about the screen that a run is blocked on, in its node's name. It returns the first
// decision from someone who may answer, or the zero Decision if there is none yet.
func (r *Record) Screen(ctx context.Context, node string, req protocol.ScreenRequest) (answer protocol.Decision, err error) {
	run, err := r.begun(ctx, node, req.Attempt)
	switch {
	case err != nil:
		return answer, err
	case !run.runningAs(req.Attempt):
		return answer, notRunning(run)
	case req.Closing != "":
		return answer, r.closeScreens(ctx, run, req.Closing)
	}
	q := screenQuestion(run, req)
	key, text := fmt.Sprintf("%s/%d/screen/%s", run.Hash, req.Number, req.ID), protocol.Message{To: run.Head, Question: &q}.Text(q.Words(run.Head))
	asked, err := r.tell(ctx, run, key, "", run.Hash, text)
	if err != nil || !req.Wait {
		return answer, err
	}
	err = r.waits.until(ctx, run.Place.ID, protocol.LongPoll, func() (bool, error) {
		q, _, err := r.Question(ctx, asked.Hash)
		if err != nil {
			return false, err
		}
		d, decided, err := r.Deciding(ctx, q, func(s authority.Sender) bool { return s.Party == authority.Server || q.MayAllow(s) })
		answer.Note = d.Note
		return decided, err
	})
	return answer, err
}

func screenQuestion(run Run, req protocol.ScreenRequest) protocol.Question {
	who, shown := "Run "+protocol.Short(run.Hash), "Its screen is blank."
	if run.Seat.Name != "" {
		who = protocol.Inline(run.Seat.Name)
	}
	if req.Text != "" {
		shown = "Its screen:\n\n" + protocol.Quote(req.Text)
	}
	how := "The screen is not a known one, so no key is pressed for you. To answer, run"
	if len(req.Answers) > 0 {
		how = "Pick an answer; any other words count as the first. Or run"
	}
	return protocol.Question{
		Question: fmt.Sprintf("%s is blocked at its terminal. %s `ocx attach %s`, or type at the terminal on its page.\n\n%s", who, how, protocol.Short(run.Hash), shown),
		Options:  req.Answers, Stakes: "It gets no posts until it has an answer.",
	}
}

// Screens returns the open questions about a run's screen, oldest first.
func (r *Record) Screens(ctx context.Context, run Run) ([]Question, error) {
	return store.Objects[Question](ctx, r.index, `SELECT question FROM question
		WHERE user = ? AND question ->> 'reply_to' = ? AND question ->> '$.sender.party' = ? ORDER BY seq`, run.Head, run.Hash, authority.Node)
}

func (r *Record) closeScreens(ctx context.Context, run Run, note string) error {
	open, err := r.Screens(ctx, run)
	for _, q := range open {
		closing := protocol.Decision{Note: protocol.Inline(note), Withdrawn: len(q.Decisions) == 0}
		if _, err := r.tell(ctx, run, q.Hash+"/closed", "", q.Hash, protocol.Message{Re: q.Hash, Decision: &closing}.Text(closing.Words())); err != nil {
			return err
		}
	}
	return err
}
