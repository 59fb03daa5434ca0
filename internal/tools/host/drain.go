package host

import (
	"context"

	"ocx/internal/protocol"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

// Drain has this machine take no more runs.
var Drain = tool.Define(tool.Spec{
	Name: "drain", Group: group, Where: tool.Host, Changes: true,
	Doc: "Have this machine start no more runs, and let those that it has go on. It lasts until --off, also over a reboot.",
}, drain)

type drainInput struct {
	Off bool `json:"off,omitempty" doc:"take runs again"`
}

type drainResult struct {
	Draining bool     `json:"draining"`
	Running  []string `json:"running" doc:"the runs that still have a watcher here"`
}

func drain(_ context.Context, call *tool.Call, in drainInput) (drainResult, error) {
	result := drainResult{Draining: !in.Off, Running: []string{}}
	dir, err := ownRoot(call)
	if err != nil {
		return result, err
	}
	if !runstate.Nodes(dir).Exists() {
		return result, tool.Errorf(tool.NotFound, "no daemon has ever run in %s", dir).WithFix("run this on the node, with the --root that its daemon has")
	}
	if runstate.Draining(dir) != result.Draining {
		what := "start no more runs on this machine"
		if in.Off {
			what = "start runs on this machine again"
		}
		err := call.Change(what, func() error {
			defer runstate.RingBell(dir)
			return runstate.SetDraining(dir, result.Draining)
		})
		if err != nil {
			return result, err
		}
	}
	folders, err := runstate.All(dir)
	for _, folder := range folders {
		if live, _ := watched(folder); live || folder.Job().Exists() {
			result.Running = append(result.Running, folder.Run())
		}
	}
	return result, err
}

func (r drainResult) Show(p *tool.Page) {
	if !r.Draining {
		p.Good("This machine takes runs.")
		return
	}
	p.Good("This machine starts no more runs, and has %d still going.", len(r.Running))
	for _, run := range r.Running {
		p.Next("ocx stop --pause "+protocol.Short(run), "pause it, if you cannot wait")
	}
	p.Next("ocx drain --off", "take runs again")
}
