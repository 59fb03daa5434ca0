package bots

import (
	"context"

	"ocx/internal/authority"
	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/tools/talk"
)

var permissionAsk = tool.Define(tool.Spec{
	Name: "permission_ask", Group: group, Needs: "R", Changes: true,
	Doc: "Put a harness's permission prompt to the bot's sponsor as a question, and wait. It succeeds only on their Yes, or an admin's. A harness's hook calls it.",
}, askPermission)

// maxPrompt is the most that a list of questions shows whole.
const maxPrompt = 12 << 10

type askInput struct {
	Prompt   string `json:"prompt" text:"true" doc:"what the harness wants to do"`
	Question string `json:"question,omitempty" doc:"go on waiting for the answer to this question"`
}

type askResult struct {
	Question string `json:"question"`
	Decided  bool   `json:"decided"`
	Allowed  bool   `json:"allowed"`
	Note     string `json:"note,omitempty"`
}

func askPermission(ctx context.Context, call *tool.Call, in askInput) (askResult, error) {
	run, err := seated(ctx, call)
	if err != nil {
		return askResult{}, err
	}
	r, s, err := record.For(ctx, call)
	switch {
	case err != nil:
		return askResult{}, err
	case in.Question != "":
		return awaitAnswer(ctx, call, s, run, in.Question)
	case len(in.Prompt) > maxPrompt:
		return askResult{}, tool.Errorf(tool.Invalid, "the prompt is longer than the %s that a question shows; do it in smaller steps", protocol.Size(maxPrompt))
	}
	q := protocol.Question{
		Question: "May " + protocol.Inline(run.Seat.Name) + " do this?\n\n" + protocol.Quote(in.Prompt),
		Options:  protocol.Texts{"Yes", "No"}, Stakes: "Its turn waits for the answer.", Run: run.Hash,
	}
	text := protocol.Message{To: run.Head, Question: &q}.Text(q.Words(run.Head))
	hash, err := r.Send(ctx, call, s, "ask "+run.Head, r.NewReply(s, run.Place, run.Hash, text))
	return askResult{Question: hash}, err
}

// awaitAnswer waits a while for a decision that counts. It closes the question on one.
func awaitAnswer(ctx context.Context, call *tool.Call, s authority.Sender, run record.Run, hash string) (askResult, error) {
	r, result := record.Of(call), askResult{Question: hash}
	// Only the wait is bounded: an answer that comes at its very end must still be passed on.
	poll, cancel := context.WithTimeout(ctx, protocol.LongPoll)
	defer cancel()
	for {
		news := r.NextArtifact()
		q, open, err := r.Question(ctx, hash)
		if result.Decided = !open || q.Run != run.Hash; result.Decided || err != nil {
			return result, err
		}
		if d, decided, err := r.Deciding(ctx, q, q.MayAllow); err != nil {
			return result, err
		} else if decided {
			return askResult{hash, true, fleet.IsYes(d.Note), d.Note}, closePrompt(ctx, call, s, run, hash, d.Hash)
		}
		over := tool.Waiting(ctx)
		select {
		case <-news:
		case <-poll.Done():
		}
		if over(); poll.Err() != nil {
			return result, nil
		}
	}
}

func closePrompt(ctx context.Context, call *tool.Call, s authority.Sender, run record.Run, question, decision string) error {
	r, closing := record.Of(call), protocol.Decision{Note: "The harness has the answer."}
	return call.Change("close the question", func() error {
		// The decision is spent here, and must not start a turn of its own.
		if _, err := r.TakeMail(ctx, run, decision); err != nil {
			return err
		}
		return r.Write(ctx, s, r.NewReply(s, run.Place, decision, protocol.Message{Re: question, Decision: &closing}.Text(closing.Words())))
	})
}

func (r *askResult) Follow(ctx context.Context, call *tool.Call, remote tool.Remote, in askInput) (err error) {
	if in.Question != "" {
		return nil
	}
	call.Progress("Waiting for the answer to question %s.", protocol.Short(r.Question))
	for !r.Decided && err == nil {
		err = talk.Poll(ctx, call, remote, "permission_ask", askInput{Prompt: "waiting", Question: r.Question}, r)
	}
	return err
}

func (r askResult) Failed() bool { return r.Decided && !r.Allowed }

func (r askResult) Show(p *tool.Page) {
	switch {
	case r.Allowed:
		p.Good("Allowed.")
	case r.Decided:
		p.Bad("Not allowed. %s", r.Note)
	default:
		p.Line("Question %s has no answer yet.", protocol.Short(r.Question))
	}
}
