package runs

import (
	"context"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Resume lets a paused run go on.
var Resume = tool.Define(tool.Spec{
	Name: "resume", Group: group, Needs: "aR", Changes: true,
	Doc: "Let a paused run go on, in the same workspace. A session goes on from its last delivery. One whose last turn failed takes it again now.",
}, resume)

type resumeInput struct {
	Run string `json:"run" doc:"the run, by its hash or a prefix"`
}

type resumeResult struct {
	Run string `json:"run"`
	URL string `json:"url"`
}

func resume(ctx context.Context, call *tool.Call, in resumeInput) (resumeResult, error) {
	r := record.Of(call)
	run, sender, err := stoppable(ctx, call, in.Run)
	if err != nil {
		return resumeResult{}, err
	}
	setBack, err := r.SetBack(ctx, run)
	switch short := protocol.Short(run.Hash); {
	case err != nil:
		return resumeResult{}, err
	case run.State.Phase == protocol.Over:
		return resumeResult{}, tool.Errorf(tool.Conflict, "run %s is over", short).WithFix("ocx rerun %s", short)
	case run.State.Phase == protocol.Running && setBack:
		_, err = r.Order(ctx, call, run, protocol.Retry, protocol.Inline(sender.Login)+" asks run "+run.Hash+" to try again.")
		return resumeResult{Run: run.Hash, URL: protocol.RunURL(call.URL, run.Hash)}, err
	case run.State.Phase != protocol.Paused:
		return resumeResult{}, tool.Errorf(tool.Conflict, "run %s is %s, not paused", short, run.State.Phase).WithFix("ocx status %s", short)
	}
	text := protocol.Message{Re: run.Hash, Resume: &struct{}{}}.Text("Resume run " + run.Hash + ".")
	_, err = r.Send(ctx, call, sender, "post: Resume run "+protocol.Short(run.Hash), r.NewReply(sender, run.Place, run.Hash, text))
	return resumeResult{Run: run.Hash, URL: protocol.RunURL(call.URL, run.Hash)}, err
}

func (r resumeResult) Show(p *tool.Page) {
	p.Good("Resumed run %s.", protocol.Short(r.Run))
	p.Link(r.URL)
}
