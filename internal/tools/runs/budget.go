package runs

import (
	"context"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Budget shows and sets the caps on spending.
var Budget = tool.Define(tool.Spec{
	Name: "budget", Group: group, Needs: "2r", Changes: true, Preview: true,
	Doc: "Show today's spending on models against its caps, in US dollars. An admin can set the caps. Work that reaches one is held until it is raised, or until midnight UTC.",
}, budget)

type budgetInput struct {
	Run     string `json:"run,omitempty" arg:"optional" doc:"show only the caps over this run"`
	Cap     string `json:"cap,omitempty" doc:"set that run's cap: dollars a day, for it and the runs under it"`
	Project string `json:"project,omitempty" doc:"set the project's cap: dollars a day, for all runs together"`
	EachRun string `json:"each_run,omitempty" doc:"set the cap of each run that has none of its own: dollars a day"`
}

type budgetResult struct {
	Day     string           `json:"day" doc:"today, by UTC"`
	Project capUse           `json:"project"`
	EachRun protocol.Dollars `json:"each_run_usd" doc:"the cap of a run that has none of its own"`
	Runs    []runCapUse      `json:"runs" doc:"those that have spent today; with a run, those whose caps are over it"`
}

type capUse struct {
	Cost    protocol.Dollars `json:"cost_usd" doc:"spent today"`
	Cap     protocol.Dollars `json:"cap_usd"`
	Raised  bool             `json:"raised,omitempty" doc:"the cap is that high only today"`
	Reached bool             `json:"reached,omitempty" doc:"model calls are held"`
}

type runCapUse struct {
	Run       string `json:"run"`
	Session   string `json:"session,omitempty" doc:"the bot's session, all of whose runs share the cap"`
	Objective string `json:"objective" doc:"the start of it"`
	capUse
}

func capUseOf(b record.Budget) capUse {
	return capUse{Cost: b.Spent, Cap: b.Dollars, Raised: b.Raised, Reached: b.Reached()}
}

func budget(ctx context.Context, call *tool.Call, in budgetInput) (budgetResult, error) {
	r, caller, err := record.For(ctx, call)
	if err != nil {
		return budgetResult{}, err
	}
	var run record.Run
	if in.Run != "" {
		run, _, err = readable(ctx, call, in.Run)
		if err != nil {
			return budgetResult{}, err
		}
	}
	if err := in.setCaps(ctx, call, caller, run); err != nil {
		return budgetResult{}, err
	}
	books, err := r.Books(ctx)
	if err != nil {
		return budgetResult{}, err
	}
	budgets := books.Runs()
	if in.Run != "" {
		budgets, err = books.Over(ctx, run)
	}
	result := budgetResult{Day: books.Project().Day, Project: capUseOf(books.Project()), EachRun: books.EachRun(), Runs: []runCapUse{}}
	for _, b := range budgets {
		if b.Scope != record.ProjectScope && authority.MayRead(caller, b.Run.Place.Ticket) == nil {
			result.Runs = append(result.Runs, runCapUse{Run: b.Run.Hash, Session: b.Run.Seat.Name, Objective: b.Run.Title, capUse: capUseOf(b)})
		}
	}
	return result, err
}

// setCaps sets none unless all are in order.
func (in budgetInput) setCaps(ctx context.Context, call *tool.Call, caller authority.Sender, run record.Run) error {
	if in.Cap != "" && in.Run == "" {
		return tool.Errorf(tool.Invalid, "--cap needs a run; for all of them, give --project or --each-run").WithFix("ocx budget RUN --cap DOLLARS")
	}
	type change struct {
		words string
		cap   protocol.Cap
	}
	var changes []change
	for _, given := range []struct{ flag, amount, scope, name string }{
		{"--cap", in.Cap, run.Scope(), record.ScopeName(run.Scope())},
		{"--project", in.Project, record.ProjectScope, "the project"},
		{"--each-run", in.EachRun, record.EachRunScope, "each run"},
	} {
		if given.amount == "" {
			continue
		}
		if !caller.Admin() {
			return tool.Errorf(tool.Refused, "only an admin may set a cap")
		}
		dollars, err := protocol.ParseDollars(given.amount)
		if err != nil {
			return tool.Errorf(tool.Invalid, "%s: %w", given.flag, err)
		}
		changes = append(changes, change{"cap " + given.name + " at " + dollars.String() + " a day", protocol.Cap{Scope: given.scope, Dollars: dollars}})
	}
	for _, c := range changes {
		if err := call.Change(c.words, func() error { return record.Of(call).SetCap(ctx, c.cap) }); err != nil {
			return err
		}
	}
	return nil
}

func (u capUse) row(name, objective string) []string {
	limit := u.Cap.String()
	if u.Raised {
		limit += " today"
	}
	if u.Reached {
		limit += ", reached"
	}
	return []string{name, u.Cost.String(), limit, objective}
}

func (r budgetResult) Show(p *tool.Page) {
	rows := [][]string{r.Project.row("project", "")}
	for _, run := range r.Runs {
		name := run.Session
		if name == "" {
			name = protocol.Short(run.Run)
		}
		rows = append(rows, run.row(name, run.Objective))
	}
	p.Table([]string{"of", "spent", "cap", ""}, rows)
	p.Note("On %s, by UTC. A run with no cap of its own may spend %s a day, together with the runs under it.", r.Day, r.EachRun)
}
