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
	"ocx/internal/tools/talk"
)

var (
	sessionCompact = tool.Define(tool.Spec{
		Name: "session_compact", Group: group, Needs: anyBot, Changes: true,
		Doc: "Have a session's harness shorten its conversation, after the posts that wait, and wait until it confirms that. A session that compacts itself does not wait.",
	}, compact)
	sessionAnswer = tool.Define(tool.Spec{
		Name: "session_answer", Group: group, Needs: anyBot, Changes: true,
		Doc: "Answer the known screen that a session's terminal is blocked on. Anyone but an admin may give only its first answer, which allows nothing.",
	}, answerScreen)
)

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

type compactResult struct {
	Post      string `json:"post" doc:"the one that asks for it"`
	Run       string `json:"run"`
	Own       bool   `json:"own,omitempty" doc:"the caller is that session, so it is done after this turn"`
	Compacted bool   `json:"compacted" doc:"at a command line: the harness has confirmed it"`
	Why       string `json:"why,omitempty" doc:"why it is not compacted"`
}

func compact(ctx context.Context, call *tool.Call, in whichSession) (compactResult, error) {
	r := record.Of(call)
	run, server, err := tended(ctx, call, in)
	if err != nil {
		return compactResult{}, err
	}
	spec, err := r.Spec(ctx, run)
	if err != nil {
		return compactResult{}, err
	} else if spec.Process.Compact == nil {
		return compactResult{}, tool.Errorf(tool.Refused, "%s was started from a version of %s that has no process.compact", run.Seat.Name, run.Pattern).
			WithFix("ocx session clear %s %s", in.Bot, in.Name)
	}
	text := protocol.Message{Control: protocol.Compact}.Text(protocol.Inline(call.Caller.Login) + " asks for the conversation to be compacted.")
	hash, err := r.Send(ctx, call, server, "compact "+run.Seat.Name, r.NewReply(server, run.Place, run.Hash, text))
	return compactResult{Post: hash, Run: run.Hash, Own: call.Caller.Run == run.Hash}, err
}

func (r *compactResult) Follow(ctx context.Context, call *tool.Call, remote tool.Remote, in whichSession) error {
	if r.Own {
		return nil
	}
	call.Progress("Waiting for %s.", in.seat())
	for after := r.Post; !r.Compacted && r.Why == ""; {
		answer, err := talk.Await(ctx, call, remote, after, []string{r.Run}, true)
		if err != nil {
			return err
		}
		if answer.Ended != nil {
			r.Why = "Its run ended first: " + answer.Ended.Summary() + ". It is compacted when it next runs."
		} else if after = answer.Reply.Hash; answer.Reply.Party == authority.Node {
			r.Compacted, r.Why = protocol.ReadCompactionNote(r.Post, answer.Reply.Text)
		}
	}
	return nil
}

func (r compactResult) Failed() bool { return r.Why != "" }

func (r compactResult) Show(p *tool.Page) {
	switch {
	case r.Compacted:
		p.Good("The conversation is compacted.")
	case r.Failed():
		p.Bad("The conversation is not compacted.")
		p.Text(r.Why)
	default:
		p.Good("Asked. Its node says in the thread when it is done.")
	}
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
