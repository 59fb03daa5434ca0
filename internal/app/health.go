package app

import (
	"context"

	"ocx/internal/daemon"
	"ocx/internal/fossil"
	"ocx/internal/root"
	"ocx/internal/tool"
)

var healthTool = tool.Define(tool.Spec{
	Name: "health", Group: group, Where: tool.Host,
	Doc: "Check that this machine can serve a project and sandbox its runs. Each finding says how to mend it.",
}, health)

type healthResult struct {
	Findings []finding `json:"findings" doc:"if there are any, the exit status is 1"`
}

type finding struct {
	What string `json:"what"`
	Fix  string `json:"fix,omitempty"`
}

func health(ctx context.Context, call *tool.Call, _ struct{}) (healthResult, error) {
	dir, result := root.Dir(call.Root), healthResult{Findings: []finding{}}
	_, homeErr := loadHome(dir)
	for _, err := range append(append(daemon.Check(ctx, dir), fossil.CheckVersion(ctx), homeErr), askFleet(ctx, call)...) {
		if err != nil {
			result.Findings = append(result.Findings, finding{err.Error(), tool.FixOf(err)})
		}
	}
	return result, nil
}

func (r healthResult) Failed() bool { return len(r.Findings) > 0 }

func (r healthResult) Show(p *tool.Page) {
	if !r.Failed() {
		p.Good("This machine can serve a project and sandbox its runs.")
	}
	for _, f := range r.Findings {
		p.Bad("%s", f.What)
		if f.Fix != "" {
			p.Next(f.Fix, "mend it")
		}
	}
}
