package app

import (
	"context"

	"ocx/internal/project"
	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/tools/runs"
)

// draftEnvironment returns the environment that it has just drafted, or nil. A project can be served
// without one, so a failure is only told.
func (s *site) draftEnvironment(ctx context.Context, call *tool.Call) *runs.EnvironmentResult {
	draft, err := project.DraftEnvironment(ctx, call, s.record, s.Login, s.Node)
	if err != nil {
		call.Progress("Could not draft %s: %v", protocol.EnvironmentPage, err)
	}
	if err != nil || draft == nil {
		return nil
	}
	return &runs.EnvironmentResult{Environment: draft.Environment, Notes: draft.Notes, Saved: true}
}

func (r upResult) showDraft(p *tool.Page) {
	p.Heading("Drafted the project's environment, as the page %s", protocol.EnvironmentPage)
	r.Environment.Describe(p)
	p.Note("`ocx environment` shows it again, and adds to it.")
}
