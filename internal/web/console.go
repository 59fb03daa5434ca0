package web

import (
	"fmt"
	"slices"

	"ocx/internal/pool"
	"ocx/internal/protocol"
	"ocx/internal/tools/console"
	"ocx/internal/tools/runs"
	"ocx/internal/tools/talk"
)

// recentShown is how many runs that are over the console lists.
const recentShown = 6

type consoleView struct {
	console.Result
	Recent []runs.RunStatus
	Nodes  []pool.Machine
	Cards  []struct {
		Project, Name, Title, Say string
		Count                     int
	}
	CardsFault error
	Working    int
	Needs      int // how many questions wait on the visitor
}

// Fresh reports whether the project has seen no work yet.
func (v consoleView) Fresh() bool { return len(v.Runs)+len(v.Recent)+len(v.Open)+v.Needs == 0 }

func (p *page) console() (view, error) {
	var v consoleView
	if err := p.call("console", args{"for": p.given.Get("for")}, &v.Result); err != nil {
		return view{}, err
	}
	over, nodes, err := p.lately()
	if err != nil {
		return view{}, err
	}
	v.Recent, v.Nodes = over[:min(len(over), recentShown)], nodes
	if p.May("cards") { // A card that cannot be answered must not hide the questions.
		v.CardsFault = p.call("cards", args{"for": p.given.Get("for")}, &struct{ Cards any }{&v.Cards})
	}
	for _, s := range v.Runs {
		if s.Activity == protocol.Working {
			v.Working++
		}
	}
	v.ToConfirm = slices.DeleteFunc(v.ToConfirm, func(q talk.Question) bool {
		return slices.ContainsFunc(v.Waiting, func(w talk.Question) bool { return w.Hash == q.Hash })
	})
	v.Needs = len(v.Waiting) + len(v.ToConfirm)
	title := "Console"
	if all := v.Needs + len(v.Stuck()); all > 0 {
		title = fmt.Sprintf("Console (%d)", all)
	}
	return view{Template: "console", Title: title, Section: "console", Follows: true, Data: v}, nil
}

// lately returns the recent runs that are over, the last to end first, and the machines.
func (p *page) lately() ([]runs.RunStatus, []pool.Machine, error) {
	var all struct {
		Runs  []runs.RunStatus
		Nodes []pool.Machine
	}
	err := p.call("status", args{"all": true}, &all)
	over := slices.DeleteFunc(all.Runs, func(s runs.RunStatus) bool { return s.State != protocol.Over })
	slices.SortStableFunc(over, func(a, b runs.RunStatus) int { return b.Since.Compare(a.Since) })
	return over, all.Nodes, err
}

func (p *page) runs() (view, error) {
	var open struct{ Runs []runs.RunStatus }
	if err := p.call("status", nil, &open); err != nil {
		return view{}, err
	}
	over, _, err := p.lately()
	return view{Template: "runs", Title: "Runs", Section: "status", Follows: true, Data: args{"Open": open.Runs, "Over": over}}, err
}
