package runs

import (
	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/tools/talk"
)

type briefRun struct {
	Run       string            `json:"run"`
	Objective string            `json:"objective"`
	State     protocol.Phase    `json:"state"`
	Activity  protocol.Activity `json:"activity,omitempty"`
	For       string            `json:"for"`
	Detail    string            `json:"detail,omitempty"`
	Attention string            `json:"attention,omitempty"`
}

func (r statusResult) Brief() any {
	runs := []briefRun{}
	for _, s := range r.Runs[:min(len(r.Runs), talk.BriefItems)] {
		runs = append(runs, briefRun{protocol.Short(s.Run), s.Objective, s.State, s.Activity, tool.Age(s.Since), tool.Clip(s.Detail, talk.BriefText/2), tool.Clip(s.Words(), talk.BriefText/2)})
	}
	return map[string]any{"login": r.Login, "runs": runs, "more": len(r.Runs) - len(runs)}
}
