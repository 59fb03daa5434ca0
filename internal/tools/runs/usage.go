package runs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// Usage adds up tokens.
var Usage = tool.Define(tool.Spec{
	Name: "usage", Group: group, Needs: "2r",
	Doc: "Add up the tokens that runs have spent, as their gates counted them, and their cost in US dollars.",
}, usage)

type usageInput struct {
	Run  string `json:"run,omitempty" arg:"optional" doc:"only this run"`
	By   string `json:"by,omitempty" choices:"run,user,model,day" doc:"how to group them; by default, by run"`
	Days int    `json:"days,omitempty" doc:"how many days back, counting today by UTC; by default 30"`
}

type usageResult struct {
	By    string     `json:"by"`
	From  string     `json:"from" doc:"the first day"`
	Rows  []usageRow `json:"rows"`
	Total Tokens     `json:"total"`
}

type usageRow struct {
	Name      string `json:"name" doc:"the run, the person at the head of its senders, the model or the day"`
	Objective string `json:"objective,omitempty" doc:"by run: the start of it"`
	Tokens
}

// Tokens is usage as tools show it. What was not metered has no counts, rather than counts of zero.
type Tokens struct {
	Metered    bool   `json:"metered" doc:"whether any call gave a count"`
	Calls      int64  `json:"calls"`
	Unmetered  int64  `json:"unmetered,omitempty" doc:"the calls that gave no count"`
	Input      *int64 `json:"input,omitempty" doc:"input, with what was written to a cache"`
	Output     *int64 `json:"output,omitempty"`
	CacheReads *int64 `json:"cache_read,omitempty"`

	Cost     *protocol.Dollars `json:"cost_usd,omitempty" doc:"in US dollars"`
	Estimate bool              `json:"cost_is_estimate,omitempty" doc:"the table of prices lacks a model, or a call gave no count"`
}

func tokensOf(u protocol.Usage) Tokens {
	t := Tokens{Metered: u.Calls > u.Unmetered, Calls: u.Calls, Unmetered: u.Unmetered}
	if t.Metered {
		t.Input, t.Output, t.CacheReads = new(u.Input+u.CacheWrite), &u.Output, &u.CacheRead
	}
	if t.Metered || u.Cost > 0 {
		t.Cost = new(u.Cost.Plus(0))
		t.Estimate = u.Estimated > 0
	}
	return t
}

const notMetered = "not metered"

// Dollars writes the cost for people, or returns "" if it is not known.
func (t Tokens) Dollars() string {
	switch {
	case t.Cost == nil:
		return ""
	case t.Estimate:
		return t.Cost.String() + " (estimate)"
	}
	return t.Cost.String()
}

func (t Tokens) String() string {
	if t.Cost == nil {
		return t.counts()
	}
	return t.counts() + "; " + t.Dollars()
}

func (t Tokens) counts() string {
	if !t.Metered {
		return notMetered
	}
	text := fmt.Sprintf("%d in, %d out, %d read from cache", *t.Input, *t.Output, *t.CacheReads)
	if t.Unmetered > 0 {
		text += fmt.Sprintf("; %d calls %s", t.Unmetered, notMetered)
	}
	return text
}

// spentBy returns a run's tokens, or nil for a run that can have reached no model.
func spentBy(ctx context.Context, r *record.Record, run record.Run) (*Tokens, error) {
	spendings, err := r.Vault.Spendings(ctx, run.Hash, "")
	if len(spendings) == 0 && !run.Networked {
		return nil, err
	}
	var sum protocol.Usage
	for _, s := range spendings {
		sum = sum.Add(s.Usage)
	}
	return new(tokensOf(sum)), err
}

func usage(ctx context.Context, call *tool.Call, in usageInput) (usageResult, error) {
	r, caller, err := record.For(ctx, call)
	if err != nil {
		return usageResult{}, err
	}
	if in.Days < 0 {
		return usageResult{}, tool.Errorf(tool.Invalid, "days must be 1 or more")
	}
	from := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-min(cmp.Or(in.Days, 30), 36500))
	var only record.Run
	if in.Run != "" {
		if only, _, err = readable(ctx, call, in.Run); err != nil {
			return usageResult{}, err
		}
	}
	spendings, err := r.Spendings(ctx, only.Hash, from)
	if err != nil {
		return usageResult{}, err
	}
	result := usageResult{By: cmp.Or(in.By, "run"), From: vault.Day(from), Rows: []usageRow{}}
	sums, objectives, total := map[string]protocol.Usage{}, map[string]string{}, protocol.Usage{}
	for _, s := range spendings {
		run, err := r.Run(ctx, s.Run)
		if err != nil && tool.KindOf(err) != tool.NotFound { // What a shunned run spent still counts.
			return result, err
		}
		if authority.MayRead(caller, run.Place.Ticket) != nil {
			continue
		}
		name := map[string]string{"run": s.Run, "user": cmp.Or(run.Head, "unknown"), "model": cmp.Or(s.Model, "unknown"), "day": s.Day}[result.By]
		sums[name], objectives[s.Run], total = sums[name].Add(s.Usage), run.Title, total.Add(s.Usage)
	}
	names := slices.Sorted(maps.Keys(sums))
	if result.By != "day" {
		slices.SortStableFunc(names, func(a, b string) int {
			return cmp.Or(cmp.Compare(sums[b].Cost, sums[a].Cost), cmp.Compare(sums[b].Tokens(), sums[a].Tokens()))
		})
	}
	for _, name := range names {
		result.Rows = append(result.Rows, usageRow{name, objectives[name], tokensOf(sums[name])})
	}
	result.Total = tokensOf(total)
	return result, nil
}

func (r usageResult) Show(p *tool.Page) {
	if len(r.Rows) == 0 {
		p.Line("No run has called a model since %s.", r.From)
		return
	}
	var rows [][]string
	for _, row := range append(r.Rows, usageRow{Name: "total", Tokens: r.Total}) {
		if r.By == "run" {
			row.Name = protocol.Short(row.Name)
		}
		rows = append(rows, []string{row.Name, strconv.FormatInt(row.Calls, 10), row.counts(), cmp.Or(row.Dollars(), "-"), row.Objective})
	}
	p.Table([]string{r.By, "calls", "tokens", "cost", ""}, rows)
	p.Note("Since %s, by UTC. What a run sends past its services, over its own network, is %s.", r.From, notMetered)
}
