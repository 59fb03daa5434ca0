// Package console holds the tools that tell a person what needs them: questions and console when
// they ask, and webhook when they do not.
//
// The first two keep nothing and write nothing. Each answer is put together from the record and from
// other tools, called as the caller, so it holds only what the caller may read, whoever's view it is.
// Every item carries the commands that act on it, so that any door can offer the same choices.
package console

import (
	"context"
	"time"

	"ocx/internal/attention"
	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/tools/runs"
	"ocx/internal/tools/talk"
)

const group = "Talk"

// Console says what needs a person.
var Console = tool.Define(tool.Spec{
	Name: "console", Group: group, Needs: "2r",
	Doc: "Show what needs you, with the command for each choice. Runs that are stuck come first, then questions, open runs, your runs that ended badly in the last day, and check-ins to audit.",
}, console)

const (
	mishapAge = 24 * time.Hour
	shownRows = 10 // of a list that can grow without anyone's doing
)

// Result is all that the console shows. No list is null.
type Result struct {
	Lists
	URL        string           `json:"url"`
	Runs       []runs.RunStatus `json:"runs" doc:"every run that is not over"`
	EndedBadly []BadEnd         `json:"ended_badly" doc:"the user's runs that did so in the last day, newest first"`
	ToAudit    []Checkin        `json:"to_audit" doc:"the first few check-ins that nobody has audited"`
	Unaudited  int              `json:"unaudited" doc:"how many there are in all"`
}

// BadEnd is a run that ended badly and has not gone on since.
type BadEnd struct {
	Run       string    `json:"run"`
	Objective string    `json:"objective" doc:"the start of it"`
	Summary   string    `json:"summary" doc:"how it ended"`
	Why       string    `json:"why,omitempty"`
	Time      time.Time `json:"time"`
	URL       string    `json:"url"`
	Again     string    `json:"again" doc:"the command that resumes it, or sends it again"`
}

func console(ctx context.Context, call *tool.Call, in Input) (result Result, err error) {
	if result.Lists, err = questions(ctx, call, in); err != nil {
		return result, err
	}
	var status struct {
		Runs []runs.RunStatus `json:"runs"`
	}
	if err := tool.Local(call).Call(ctx, runs.Status.Name, struct{}{}, &status); err != nil {
		return result, err
	}
	result.URL, result.Runs = call.URL, status.Runs
	if result.EndedBadly, err = badEnds(ctx, call, result.For); err != nil {
		return result, err
	}
	result.ToAudit, result.Unaudited, err = toAudit(ctx, call)
	return result, err
}

func badEnds(ctx context.Context, call *tool.Call, user string) ([]BadEnd, error) {
	r, caller, err := record.For(ctx, call)
	if err != nil {
		return nil, err
	}
	mishaps, err := r.Mishaps(ctx, user, time.Now().Add(-mishapAge))
	ends := []BadEnd{}
	for _, m := range mishaps {
		run, err := r.Run(ctx, m.Run)
		if err != nil {
			return nil, err
		}
		again := map[protocol.Phase]string{protocol.Over: "ocx rerun ", protocol.Paused: "ocx resume "}[run.State.Phase]
		if again != "" && run.State.Ended == m.Ended && authority.MayRead(caller, m.Place.Ticket) == nil {
			ends = append(ends, BadEnd{
				Run: m.Run, Objective: m.Title, Summary: m.Summary, Why: m.Why, Time: m.Time,
				URL: protocol.RunURL(call.URL, m.Run), Again: again + protocol.Short(m.Run),
			})
		}
	}
	return ends, err
}

// Stuck returns the open runs that cannot go on without a person.
func (r Result) Stuck() (stuck []runs.RunStatus) {
	for _, s := range r.Runs {
		if s.Need == attention.Stuck {
			stuck = append(stuck, s)
		}
	}
	return stuck
}

// Show puts the console on a page.
func (r Result) Show(p *tool.Page) {
	if r.empty() && len(r.Runs)+len(r.EndedBadly)+r.Unaudited == 0 {
		p.Good("Nothing waits on %s, and no run is open.", r.whom())
		p.Line("A run asks a machine to do some work. Its questions and failures will be listed here.")
		p.Next("ocx create 'echo hello' --pattern run/shell --wait", "send a first run")
		p.Next("ocx patterns", "see the agents that you can send")
		return
	}
	for _, s := range r.Stuck() {
		p.Heading("Stuck: %s", s.Objective)
		talk.ShowAttention(p, "Run "+protocol.Short(s.Run), s.Attention)
	}
	r.Lists.Show(p)
	r.showRuns(p)
	r.showBadEnds(p)
	r.showAudits(p)
}

func (r Result) showRuns(p *tool.Page) {
	if len(r.Runs) == 0 {
		return
	}
	var rows [][]string
	for _, s := range r.Runs {
		rows = append(rows, []string{protocol.Short(s.Run), s.Word(), tool.Age(s.Since), s.Sender, s.Node, s.Objective})
	}
	p.Heading("Open runs")
	p.Table([]string{"run", "state", "for", "sender", "node", "objective"}, rows)
	for _, s := range r.Runs {
		if !s.Until.IsZero() {
			talk.ShowAttention(p, "Run "+protocol.Short(s.Run), s.Attention)
		}
	}
}

func (r Result) showBadEnds(p *tool.Page) {
	for i, e := range r.EndedBadly {
		if i == shownRows {
			p.Next("ocx status --all", "more runs ended badly than are shown")
			return
		}
		p.Heading("Ended badly: %s", protocol.Short(e.Run))
		p.Field("objective", e.Objective)
		p.Field("ended", e.Summary+", "+tool.Age(e.Time)+" ago")
		if e.Why != "" {
			p.Field("why", e.Why)
		}
		p.Next("ocx status "+protocol.Short(e.Run), "see what happened")
		p.Next(e.Again, "try again")
	}
}
