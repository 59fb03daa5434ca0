package bots

import (
	"cmp"
	"context"
	"strings"

	"ocx/internal/authority"
	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var sessionAnswer = tool.Define(tool.Spec{
	Name: "session_answer", Group: group, Needs: anyBot, Changes: true,
	Doc: "Answer the known screen that a session's terminal is blocked on. Anyone but an admin may give only its first answer, which allows nothing.",
}, answerScreen)

// tended returns the run of a session that the caller may tend, and the server as a sender.
func tended(ctx context.Context, call *tool.Call, in whichSession) (run record.Run, server authority.Sender, err error) {
	r := record.Of(call)
	if err := fleet.MayTend(ctx, call, in.Bot); err != nil {
		return run, server, err
	}
	if run, err = receiver(ctx, r, in.seat()); err != nil {
		return run, server, err
	}
	if run.Hash == "" || run.State.Phase == protocol.Over || run.State.Phase == protocol.Paused {
		return run, server, tool.Errorf(tool.Conflict, "%s is not running", run.Seat.Name).WithFix("ocx roster %s", in.Bot)
	}
	server, err = r.Server(ctx, call.DryRun)
	return run, server, err
}

type answerInput struct {
	whichSession
	Answer string `json:"answer,omitempty" arg:"optional" doc:"one of the question's options; by default, the first"`
}

type answerResult struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

func answerScreen(ctx context.Context, call *tool.Call, in answerInput) (answerResult, error) {
	r := record.Of(call)
	run, s, err := tended(ctx, call, in.whichSession)
	if err != nil {
		return answerResult{}, err
	}
	open, err := r.Screens(ctx, run)
	if len(open) == 0 {
		return answerResult{}, cmp.Or[error](err, tool.Errorf(tool.Conflict, "%s is not blocked on a screen", run.Seat.Name).WithFix("ocx roster %s", in.Bot))
	}
	q := open[len(open)-1]
	options := q.Asks.Options
	if len(options) == 0 {
		return answerResult{}, tool.Errorf(tool.Refused, "the screen of %s is not a known one, so it gets no key", run.Seat.Name).WithFix("ocx attach %s", protocol.Short(run.Hash))
	}
	switch picked := protocol.Picks(cmp.Or(in.Answer, options[0]), options); {
	case picked < 0:
		err = tool.Errorf(tool.Invalid, "the screen has no answer %.64q; give one of %s", in.Answer, strings.Join(options, ", "))
	case call.Caller.Has("as"):
		in.Answer = options[picked]
		_, s, err = record.For(ctx, call)
	case picked > 0:
		err = tool.Errorf(tool.Refused, "only an admin may answer %s, and %s has been asked", options[picked], q.For)
	default:
		in.Answer = options[0]
	}
	if err != nil {
		return answerResult{}, err
	}
	d := protocol.Decision{Note: in.Answer}
	text := protocol.Message{Re: q.Hash, Decision: &d}.Text(d.Words() + "\n\nFrom " + protocol.Inline(call.Caller.Login) + ".")
	_, err = r.Send(ctx, call, s, "answer the screen of "+run.Seat.Name, r.NewReply(s, q.Place, q.Hash, text))
	return answerResult{q.Hash, in.Answer}, err
}

func (r answerResult) Show(p *tool.Page) {
	p.Good("Answered %s. Its keys are pressed if the screen is still the one in question %s.", r.Answer, protocol.Short(r.Question))
}
