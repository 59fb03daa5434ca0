package talk

import (
	"context"
	"slices"
	"time"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/tool"
)

// Answer is what came of waiting for a run.
type Answer struct {
	Reply  *ThreadPost      `json:"reply,omitempty" doc:"with wait: the session's first reply, or its node's word of a failure"`
	Ended  *protocol.Ended  `json:"ended,omitempty" doc:"with wait: how the run ended"`
	Output *protocol.Output `json:"output,omitempty" doc:"with ended: what was kept of its output"`
}

// Poll makes a call that is safe to repeat, and makes it again for as long as the server is away.
func Poll(ctx context.Context, call *tool.Call, remote tool.Remote, name string, in, out any) error {
	for told := false; ; told = true {
		err := remote.Call(ctx, name, in, out)
		if tool.KindOf(err) != tool.Unavailable || retry.Sleep(ctx, 500*time.Millisecond) != nil {
			return err
		}
		if !told {
			call.Progress("The server is away. Still waiting.")
		}
	}
}

// Await reads a thread on from a post until one of the runs ends or, if replies count, answers.
func Await(ctx context.Context, call *tool.Call, remote tool.Remote, after string, runs []string, replies bool) (Answer, error) {
	var answer Answer
	for {
		var read threadResult
		err := Poll(ctx, call, remote, "thread", threadInput{Of: after, After: after, Wait: true}, &read)
		if ctx.Err() != nil {
			return answer, tool.Errorf(tool.Unavailable, "stopped waiting; the run goes on").WithFix("ocx status %s", protocol.Short(runs[0]))
		} else if err != nil {
			return answer, err
		}
		for _, p := range read.Posts {
			after = p.Hash
			words, m, _ := protocol.Read(p.Text)
			switch theirs := p.Counts && slices.Contains(runs, p.Re); {
			case theirs && m.Started != nil:
				call.Progress("Started on %s.", p.From)
			case theirs && m.Ended != nil:
				out := protocol.OutputIn(words)
				answer.Ended, answer.Output = m.Ended, &out
				return answer, nil
			case m.Trouble != nil && p.Party == authority.Node && slices.Contains(runs, p.Re) && (m.Trouble.Passing() || !replies):
				call.Progress("%s", words) // The run is not over, and has yet to answer.
			case slices.Contains(runs, p.Run) && (p.Kind == "" || p.Kind == protocol.KindQuestion), p.Party == authority.Node && p.Kind == "" && slices.Contains(runs, p.ReplyTo):
				if answer.Reply = &p; replies {
					return answer, nil
				}
				if p.Question != nil {
					p.Question.announce(call)
					answer.Reply = nil // It may be answered before the run ends.
				}
			}
		}
	}
}

// Failed reports whether the run ended badly, or its node spoke in its place.
func (a Answer) Failed() bool {
	if a.Ended != nil {
		return !a.Ended.Succeeded()
	}
	return a.Reply != nil && a.Reply.Party == authority.Node
}

// Tell puts the answer on a page, and reports whether there is one.
func (a Answer) Tell(p *tool.Page) bool {
	if a.Reply != nil {
		a.Reply.show(p)
	}
	if a.Ended != nil {
		ShowEnded(p, *a.Ended, *a.Output)
	}
	return a.Reply != nil || a.Ended != nil
}

// ShowEnded puts a run's output on a page, and then how it ended.
func ShowEnded(p *tool.Page, e protocol.Ended, out protocol.Output) {
	if out.Stdout != "" {
		p.Text(out.Stdout)
	}
	if out.Stderr != "" {
		p.Note("Standard error:")
		p.Text(out.Stderr)
	}
	if e.Succeeded() {
		p.Good("Ended: %s.", e.Summary())
	} else {
		p.Bad("Ended: %s.", e.Summary())
	}
	if e.Why != "" {
		p.Text(e.Why)
	}
	if e.Workspace != "" && e.Workspace != protocol.Removed {
		p.Field("workspace", e.Workspace)
	}
	for _, f := range e.Files {
		p.Field("shared", f.Name)
	}
}
