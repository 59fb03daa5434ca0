package host

import (
	"context"
	"slices"

	"ocx/internal/protocol"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

// Run starts a manual run.
var Run = tool.Define(tool.Spec{
	Name: "run", Group: group, Where: tool.Host, Changes: true,
	Doc: "Start a manual run on this machine. Use it on the run's node, as the account that runs the daemon.",
}, run)

type runInput struct {
	Run string `json:"run" doc:"the run, by its hash or a prefix"`
}

type runResult struct {
	Run    string `json:"run" doc:"the run's full hash"`
	Daemon bool   `json:"daemon" doc:"whether a daemon is running here; if not, the run starts when one does"`
}

func run(ctx context.Context, call *tool.Call, in runInput) (runResult, error) {
	dir, err := ownRoot(call)
	if err != nil {
		return runResult{}, err
	}
	s, err := askStatus(ctx, call, in.Run)
	if err != nil {
		return runResult{}, err
	}
	nodes, err := runstate.Nodes(dir).Load()
	short := protocol.Short(s.Run)
	switch {
	case err != nil:
		return runResult{}, err
	case s.State != protocol.Waiting:
		return runResult{}, tool.Errorf(tool.Conflict, "run %s is not waiting: it is %s", short, s.State).WithFix("ocx status %s", short)
	case !s.Manual:
		return runResult{}, tool.Errorf(tool.Conflict, "run %s is not manual, so its node starts it unasked", short).WithFix("ocx status %s", short)
	case !slices.Contains(nodes, s.Node):
		return runResult{}, tool.Errorf(tool.Conflict, "run %s is for the node %s, whose daemon does not use %s", short, s.Node, dir).
			WithFix("run this on that node, with the --root of its daemon")
	}
	if err := call.Change("mark run "+short+" for this machine's daemon to start", runstate.For(dir, s.Run).MarkByHand); err != nil {
		return runResult{}, err
	}
	return runResult{Run: s.Run, Daemon: runstate.RingBell(dir)}, nil
}

func (r runResult) Show(page *tool.Page) {
	short := protocol.Short(r.Run)
	if !r.Daemon {
		page.Line("Run %s is marked to start, but no daemon is running here.", short)
		page.Next("ocx daemon", "start one; ocx up does too")
		return
	}
	page.Good("The daemon here will start run %s.", short)
	page.Next("ocx logs "+short+" --follow", "see its output")
}
