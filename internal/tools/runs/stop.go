package runs

import (
	"context"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Stop asks for a run to end.
var Stop = tool.Define(tool.Spec{
	Name: "stop", Group: group, Needs: "aR", Changes: true,
	Doc: "Ask a run's node to end it. One that is not running ends at once, even while its node is down.",
}, stop)

type stopInput struct {
	Run     string `json:"run" doc:"the run, by its hash or a prefix"`
	Pause   bool   `json:"pause,omitempty" doc:"keep its workspace, so that it can be resumed"`
	Abandon bool   `json:"abandon,omitempty" doc:"as an admin, record it as lost without waiting for its node"`
}

type stopResult struct {
	Run   string         `json:"run"`
	State protocol.Phase `json:"state" doc:"running until its node has ended it; then paused or over"`
	URL   string         `json:"url"`
}

func stop(ctx context.Context, call *tool.Call, in stopInput) (stopResult, error) {
	r := record.Of(call)
	run, sender, err := stoppable(ctx, call, in.Run)
	switch {
	case err != nil:
		return stopResult{}, err
	case in.Abandon && in.Pause:
		return stopResult{}, tool.Errorf(tool.Invalid, "give only one of --pause and --abandon")
	case in.Abandon && !sender.Admin():
		return stopResult{}, tool.Errorf(tool.Refused, "only an admin may abandon a run")
	}
	m, words := protocol.Stop{Pause: in.Pause}, "Stop run "
	if in.Pause {
		words = "Pause run "
	}
	// A stop that would change nothing is not written, so the command is safe to repeat.
	if next := run.State.OnStop(sender.Login, m); next != run.State {
		text := protocol.Message{Re: run.Hash, Stop: &m}.Text(words + run.Hash + ".")
		if _, err := r.Send(ctx, call, sender, "post: "+words+protocol.Short(run.Hash), r.NewReply(sender, run.Place, run.Hash, text)); err != nil {
			return stopResult{}, err
		}
	}
	if !call.DryRun {
		if run, err = r.SettleRun(ctx, run.Hash); err != nil {
			return stopResult{}, err
		}
	}
	if in.Abandon && run.State.Phase == protocol.Running {
		err = call.Change("record it as lost", func() error {
			lost := protocol.Ended{Outcome: protocol.Lost, Why: sender.Login + " abandoned it, without word from its node."}
			if _, err := r.End(ctx, run, lost, protocol.Output{}); err != nil {
				return err
			}
			run, err = r.SettleRun(ctx, run.Hash)
			return err
		})
	}
	return stopResult{Run: run.Hash, State: run.State.Phase, URL: protocol.RunURL(call.URL, run.Hash)}, err
}

func (r stopResult) Show(p *tool.Page) {
	switch run := protocol.Short(r.Run); r.State {
	case protocol.Running:
		p.Good("Asked the node to end run %s.", run)
		p.Next("ocx status "+run, "see that it has")
	case protocol.Paused:
		p.Good("Run %s is paused.", run)
		p.Next("ocx resume "+run, "let it go on")
	default:
		p.Good("Run %s is %s.", run, r.State)
	}
}
