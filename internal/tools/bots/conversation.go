package bots

import (
	"context"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/tools/talk"
)

var sessionCompact = tool.Define(tool.Spec{
	Name: "session_compact", Group: group, Needs: anyBot, Changes: true,
	Doc: "Have a session's agent shorten its conversation, after the posts that wait, and wait until it confirms that. A session that compacts itself does not wait.",
}, compact)

// anySession is the input of a tool that tends a bot's session, or any other by its run.
type anySession struct {
	Bot  string `json:"bot" doc:"the bot; or, with no name, any session's run, by its hash or a prefix"`
	Name string `json:"name,omitempty" arg:"optional" doc:"the bot's session"`
}

// running returns the session's run, if the caller may tend it.
func (in anySession) running(ctx context.Context, call *tool.Call) (record.Run, error) {
	if in.Name != "" {
		run, _, err := tended(ctx, call, whichSession(in))
		return run, err
	}
	r, caller, err := record.For(ctx, call)
	if err != nil {
		return record.Run{}, err
	}
	run, err := r.Run(ctx, in.Bot)
	if kind := tool.KindOf(err); kind == tool.Invalid || kind == tool.NotFound {
		return run, tool.Errorf(kind, "%w; name a session's run, or a bot and one of its sessions", err).WithFix("ocx status")
	} else if err != nil {
		return run, err
	}
	short := protocol.Short(run.Hash)
	switch err := authority.MayStop(caller, run.Run); {
	case err != nil && call.Caller.Run != run.Hash:
		return run, tool.Errorf(tool.Refused, "only the session itself, an admin, or %s while holding R may do that", run.Sender.Login)
	case !run.Session:
		return run, tool.Errorf(tool.Conflict, "run %s is no session, so it has no conversation", short)
	case run.State.Phase == protocol.Over:
		return run, tool.Errorf(tool.Conflict, "run %s is over", short).WithFix("ocx rerun %s", short)
	case run.State.Phase == protocol.Paused:
		return run, tool.Errorf(tool.Conflict, "run %s is paused", short).WithFix("ocx resume %s", short)
	}
	return run, nil
}

// An order is one that a session's watcher has been given about its conversation.
type order struct {
	Post string `json:"post,omitempty" doc:"the one that asks for it"`
	Run  string `json:"run,omitempty"`
	Own  bool   `json:"own,omitempty" doc:"the caller is that session, so it is done after this turn"`
	Why  string `json:"why,omitempty" doc:"why it is not done"`
}

// give orders a session to compact or to clear.
func give(ctx context.Context, call *tool.Call, in anySession, control protocol.Control) (order, error) {
	r := record.Of(call)
	run, err := in.running(ctx, call)
	if err != nil {
		return order{}, err
	}
	spec, err := r.Spec(ctx, run)
	if err != nil {
		return order{}, err
	}
	if control == protocol.Compact && spec.Process.Compact == nil || control == protocol.Clear && spec.Process.Clear == nil {
		lacks := tool.Errorf(tool.Refused, "run %s was started from a pattern that has no process.%s", protocol.Short(run.Hash), control)
		if in.Name != "" {
			return order{}, lacks.WithFix("ocx session clear %s %s", in.Bot, in.Name)
		}
		if spec.Process.Clear != nil {
			return order{}, lacks.WithFix("ocx session clear %s", protocol.Short(run.Hash))
		}
		return order{}, lacks
	}
	post, err := r.Order(ctx, call, run, control, protocol.Inline(call.Caller.Login)+" asks for the conversation to be "+control.Done()+".")
	return order{Post: post, Run: run.Hash, Own: call.Caller.Run == run.Hash}, err
}

// await waits for the node's word on the order, and reports whether it is done.
func (o *order) await(ctx context.Context, call *tool.Call, remote tool.Remote, control protocol.Control) (done bool, err error) {
	if o.Own || o.Post == "" {
		return false, nil
	}
	call.Progress("Waiting for run %s.", protocol.Short(o.Run))
	for after := o.Post; !done && o.Why == ""; {
		answer, err := talk.Await(ctx, call, remote, after, []string{o.Run}, true)
		if err != nil {
			return false, err
		}
		if answer.Ended != nil {
			o.Why = "Its run ended first: " + answer.Ended.Summary() + ". It is " + control.Done() + " when it next runs."
			break
		}
		after = answer.Reply.Hash
		if answer.Reply.Party == authority.Node {
			done, o.Why = control.ReadNote(o.Post, answer.Reply.Text)
		}
	}
	return done, nil
}

func (o order) Failed() bool { return o.Why != "" }

func (o order) show(p *tool.Page, control protocol.Control, done bool) {
	switch {
	case done:
		p.Good("The conversation is %s.", control.Done())
	case o.Failed():
		p.Bad("The conversation is not %s.", control.Done())
		p.Text(o.Why)
	default:
		p.Good("Asked. Its node says in the thread when it is done.")
	}
}

type compactResult struct {
	order
	Compacted bool `json:"compacted" doc:"at a command line: the agent has confirmed it"`
}

func compact(ctx context.Context, call *tool.Call, in anySession) (compactResult, error) {
	given, err := give(ctx, call, in, protocol.Compact)
	return compactResult{order: given}, err
}

func (r *compactResult) Follow(ctx context.Context, call *tool.Call, remote tool.Remote, _ anySession) (err error) {
	r.Compacted, err = r.await(ctx, call, remote, protocol.Compact)
	return err
}

func (r compactResult) Show(p *tool.Page) { r.show(p, protocol.Compact, r.Compacted) }
