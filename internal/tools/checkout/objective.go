package checkout

import (
	"context"

	"ocx/internal/authority"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Objective is what context and save ask the server about their run.
var Objective = tool.Define(tool.Spec{
	Name: "objective", Group: "Runs", Needs: "2r",
	Doc: "Say in full what a run was asked to do, and which branches it may commit to.",
}, objective)

type objectiveInput struct {
	Run string `json:"run" doc:"the run, by its hash or a prefix"`
}

type objectiveResult struct {
	Objective string   `json:"objective"`
	Branches  []string `json:"branches,omitzero" doc:"globs; absent if any will do"`
}

func objective(ctx context.Context, call *tool.Call, in objectiveInput) (result objectiveResult, err error) {
	r, caller, err := record.For(ctx, call)
	if err != nil {
		return result, err
	}
	run, err := r.Run(ctx, in.Run)
	if err != nil {
		return result, err
	}
	if err := authority.MayRead(caller, run.Place.Ticket); err != nil && caller.Run != run.Hash {
		return result, record.Refusal(err)
	}
	spec, err := r.Spec(ctx, run)
	if err != nil {
		return result, err
	}
	result.Objective = spec.Objective
	result.Branches, err = r.Branches(ctx, run.Hash)
	return result, err
}
