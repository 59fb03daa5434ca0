package bots

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var (
	tempMake = tool.Define(tool.Spec{
		Name: "temp_make", Group: group, Needs: "R", Changes: true,
		Doc: "As a session, make a temporary one for a task. It may do no more than you, spends your tokens, and ends with you or at its role's wall. You are given its end.",
	}, makeTemp)
	tempRetire = tool.Define(tool.Spec{
		Name: "temp_retire", Group: group, Needs: "R", Changes: true,
		Doc: "End a temporary session that you made or, as one, end yourself.",
	}, retireTemp)
	tempRoles = tool.Define(tool.Spec{
		Name: "temp_roles", Group: group, Needs: "R",
		Doc: "As a session, list the roles in which you may make temporary ones.",
	}, listRoles)
)

type makeInput struct {
	Name    string `json:"name" doc:"what to call it"`
	Prompt  string `json:"prompt" arg:"flag" text:"true" doc:"its task; it knows nothing of your conversation"`
	Role    string `json:"role,omitempty" doc:"by default, helper"`
	Harness string `json:"harness,omitempty" doc:"by default, its role's, or else yours"`
	Model   string `json:"model,omitempty" doc:"by default, its role's"`
	Effort  string `json:"effort,omitempty" doc:"by default, its role's"`
}

type tempResult struct {
	Session string `json:"session" doc:"its full name, for mail"`
	Run     string `json:"run"`
}

func makeTemp(ctx context.Context, call *tool.Call, in makeInput) (tempResult, error) {
	maker, err := seated(ctx, call)
	if err != nil {
		return tempResult{}, err
	}
	s := fleet.Session{Prompt: prose(in.Prompt), Harness: in.Harness, Model: in.Model, Effort: in.Effort}
	run, err := fleet.Temp{Name: in.Name, Role: cmp.Or(in.Role, fleet.DefaultRole), Session: s}.Make(ctx, call, maker)
	return tempResult{maker.Seat.Name + "/" + in.Name, run}, err
}

type retireInput struct {
	Name string `json:"name,omitempty" arg:"optional" doc:"the one that you made; without it, yourself"`
}

func retireTemp(ctx context.Context, call *tool.Call, in retireInput) (tempResult, error) {
	run, err := seated(ctx, call)
	if err == nil && in.Name != "" {
		run, _, err = record.Of(call).Holder(ctx, run.Seat.Name+"/"+strings.TrimPrefix(in.Name, run.Seat.Name+"/"))
	}
	if err == nil && run.Seat.Role == "" {
		err = tool.Errorf(tool.NotFound, "name a temporary session that you made").WithFix("ocx roster")
	}
	if err != nil {
		return tempResult{}, err
	}
	return tempResult{run.Seat.Name, run.Hash}, fleet.Stop(ctx, call, run, protocol.Stop{})
}

type rolesResult struct {
	Roles map[string]fleet.Role `json:"roles"`
}

func listRoles(ctx context.Context, call *tool.Call, _ struct{}) (rolesResult, error) {
	run, err := seated(ctx, call)
	if err != nil {
		return rolesResult{}, err
	}
	name, _, _ := strings.Cut(run.Seat.Name, "/")
	b, err := fleet.Read(ctx, record.Of(call), name)
	return rolesResult{b.Roles()}, err
}

func (r rolesResult) Show(p *tool.Page) {
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(r.Roles)) {
		role := r.Roles[name]
		rows = append(rows, []string{name, role.Harness, role.Model, role.Effort, fmt.Sprint(role.Cap), time.Duration(role.Wall).String()})
	}
	p.Table([]string{"role", "harness", "model", "effort", "at once", "wall"}, rows)
}
