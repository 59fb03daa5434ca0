package runs

import (
	"cmp"
	"context"
	"errors"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Rerun sends a run again.
var Rerun = tool.Define(tool.Spec{
	Name: "rerun", Group: group, Needs: "aR", Changes: true,
	Doc: "Send a run that is over again, as your own. It has the same objective and layers, in the same thread, with a new workspace.",
}, rerun)

type rerunInput struct {
	Run   string `json:"run" doc:"the run, by its hash or a prefix"`
	Login string `json:"login,omitempty" alias:"node" doc:"another node to run it"`
	Wait  bool   `json:"wait,omitempty" doc:"wait until it ends or, for a session, first replies"`
}

type rerunResult struct{ sent }

func (r *rerunResult) Follow(ctx context.Context, call *tool.Call, remote tool.Remote, in rerunInput) error {
	return r.wait(ctx, call, remote, in.Wait)
}

func rerun(ctx context.Context, call *tool.Call, in rerunInput) (rerunResult, error) {
	r := record.Of(call)
	run, _, err := readable(ctx, call, in.Run)
	if err != nil {
		return rerunResult{}, err
	}
	if run.Seat.Name != "" {
		return rerunResult{}, tool.Errorf(tool.Conflict, "run %s is of %s, which only the fleet starts", protocol.Short(run.Hash), run.Seat.Name).WithFix("ocx fleet up")
	}
	if run.State.Phase != protocol.Over {
		return rerunResult{}, tool.Errorf(tool.Conflict, "run %s is %s, not over", protocol.Short(run.Hash), run.State.Phase).
			WithFix("ocx stop %s", protocol.Short(run.Hash))
	}
	d := dispatch{node: in.Login, place: run.Place, replyTo: run.Hash}
	if d.spec, err = r.Spec(ctx, run); err != nil {
		return rerunResult{}, err
	}
	// One short command must not lend an admin's authority to layers that anyone could have written.
	const advice = "if you have read its layers and want them, send them with create"
	switch {
	case run.Sender.Party == authority.History:
		if from, admin, err := receivedFrom(ctx, r, run.Hash); !admin {
			return rerunResult{}, cmp.Or[error](err, tool.Errorf(tool.Refused, "that old run came from %s, who is no admin; %s", from, advice))
		}
	case run.Sender.Login == call.Caller.Login:
	case run.Refusal != "":
		return rerunResult{}, tool.Errorf(tool.Refused, "%s was not allowed to send that run; %s", run.Sender.Login, advice)
	case run.Trust == authority.Isolated:
		return rerunResult{}, tool.Errorf(tool.Refused, "%s chose that run's layers, and as yours it would have your rights; %s", run.Sender.Login, advice)
	}
	if d.node == "" && !run.NoNode {
		d.node = run.Node
	}
	result, err := d.send(ctx, call)
	return rerunResult{result}, err
}

// receivedFrom returns who a run of the history came from by its receipt, and whether they are an admin today.
func receivedFrom(ctx context.Context, r *record.Record, run string) (login string, admin bool, err error) {
	j, _, err := r.Vault.Judgment(ctx, run)
	if err != nil {
		return "", false, err
	}
	user, err := r.Repo.User(ctx, j.Sender.Login)
	if errors.Is(err, fossil.ErrNotFound) {
		err = nil
	}
	return j.Sender.Login, user.Letters.Any("as"), err
}
