package bots

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ocx/internal/attention"
	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/tools/talk"
)

// Roster says how the bots are.
var Roster = tool.Define(tool.Spec{
	Name: "roster", Group: group, Needs: "j",
	Doc: "List the bots: each one's charter, rules, skills and grants, and how its sessions are.",
}, roster)

type rosterInput struct {
	Bot string `json:"bot,omitempty" arg:"optional" doc:"only this one, in full, even if it is retired"`
}

type rosterResult struct {
	Bots []BotStatus `json:"bots"`
	One  bool        `json:"one,omitempty" doc:"a bot was named"`
}

// BotStatus is how one bot is.
type BotStatus struct {
	Name         string          `json:"name"`
	Fault        string          `json:"fault,omitempty" doc:"why its page cannot be read"`
	Charter      string          `json:"charter,omitempty"`
	Harness      string          `json:"harness,omitempty"`
	Approval     string          `json:"approval,omitempty"`
	Rules        []string        `json:"rules,omitempty" doc:"its own, besides the defaults"`
	Skills       []string        `json:"skills,omitempty" doc:"its own, besides the defaults"`
	Allow        []string        `json:"allow,omitempty"`
	Programs     []string        `json:"programs,omitempty"`
	Hosts        []string        `json:"hosts,omitempty"`
	Repositories []string        `json:"repositories,omitempty"`
	Roles        []string        `json:"roles,omitempty" doc:"of its temporary sessions"`
	Retired      bool            `json:"retired,omitempty"`
	Sessions     []SessionStatus `json:"sessions"`
}

// SessionStatus is how one session is. A temporary one follows its maker, and has a role.
type SessionStatus struct {
	attention.Attention
	Name     string            `json:"name"`
	Role     string            `json:"role,omitempty"`
	Duty     string            `json:"duty" doc:"the start of it"`
	Harness  string            `json:"harness,omitempty"`
	Model    string            `json:"model,omitempty"`
	Approval string            `json:"approval,omitempty" doc:"what its page says; for a temporary session, what it has"`
	Terminal bool              `json:"terminal,omitempty" doc:"its page asks for one"`
	State    string            `json:"state" doc:"waiting, running, restarting, paused or down"`
	Activity protocol.Activity `json:"activity,omitempty" doc:"while it runs: working, idle or blocked"`
	Since    time.Time         `json:"since,omitzero"`
	Stale    bool              `json:"stale,omitempty" doc:"it runs on older settings or rules, until it is restarted"`
	Mail     int               `json:"mail,omitempty" doc:"how many posts wait for it"`
	Tokens   int64             `json:"tokens" doc:"of all its runs"`
	Cost     protocol.Dollars  `json:"cost_usd" doc:"of all its runs, in US dollars"`
	Node     string            `json:"node,omitempty"`
	Run      string            `json:"run,omitempty" doc:"its newest"`
	URL      string            `json:"url,omitempty" doc:"of its thread"`
}

func roster(ctx context.Context, call *tool.Call, in rosterInput) (rosterResult, error) {
	r, result := record.Of(call), rosterResult{Bots: []BotStatus{}, One: in.Bot != ""}
	outlook, err := r.Outlook(ctx)
	if err != nil {
		return result, err
	}
	names, err := fleet.Names(ctx, r)
	if result.One {
		names = []string{in.Bot}
	}
	for _, name := range names {
		b, err := fleet.Read(ctx, r, name)
		status := BotStatus{Name: name, Sessions: []SessionStatus{}}
		switch {
		case tool.KindOf(err) == tool.Invalid:
			status.Fault, err = err.Error(), nil
		case b.Retired && !result.One:
			continue
		case err == nil:
			status, err = botStatus(ctx, call, outlook, b)
		}
		if err != nil {
			return result, err
		}
		result.Bots = append(result.Bots, status)
	}
	return result, err
}

func botStatus(ctx context.Context, call *tool.Call, outlook record.Outlook, b fleet.Bot) (BotStatus, error) {
	r := record.Of(call)
	status := BotStatus{
		Name: b.Name, Charter: b.Charter, Harness: b.Harness, Approval: b.Approval, Rules: b.Rules, Skills: b.Skills,
		Allow: b.Allow, Programs: b.Programs, Hosts: b.Hosts, Retired: b.Retired, Sessions: []SessionStatus{},
		Repositories: slices.Sorted(maps.Keys(b.Repositories)), Roles: slices.Sorted(maps.Keys(b.TempRoles)),
	}
	for _, name := range b.SessionNames() {
		s, _ := b.Session(name) // It is among the names.
		own := SessionStatus{Name: name, Duty: record.Title(s.Prompt), Harness: s.Harness, Model: s.Model, Approval: s.Approval, Terminal: s.Terminal, State: "down"}
		run, found, err := r.Holder(ctx, b.Seat(name))
		if found && run.State.Phase != protocol.Over {
			now, err := fleet.Compose(ctx, r, b, name, run.Seat.Number)
			own.Stale = err != nil || now.Seat.Digest != run.Seat.Digest
		}
		family := []SessionStatus{own}
		if found {
			family, err = own.family(ctx, call, outlook, run)
		}
		if err != nil {
			return status, err
		}
		if !b.Wanted(name) && family[0].State == "down" {
			family[0].State = string(protocol.Paused)
		}
		status.Sessions = append(status.Sessions, family...)
	}
	return status, nil
}

// family returns s as its run stands, and then the temporary sessions under it.
func (s SessionStatus) family(ctx context.Context, call *tool.Call, outlook record.Outlook, run record.Run) ([]SessionStatus, error) {
	r := record.Of(call)
	s.Run, s.Node, s.URL, s.Since = run.Hash, run.Node, run.Place.URL(call.URL), run.State.Since
	if run.State.Phase != protocol.Over {
		s.State = string(run.State.Phase)
	}
	progress, err := r.Vault.Progress(ctx, run.Hash)
	if err != nil {
		return nil, err
	}
	if run.State.Phase == protocol.Running {
		if s.Activity = protocol.Working; progress.Run != "" && progress.Number == run.State.Attempt {
			s.Activity, s.Since = progress.Activity, progress.Since
		}
	}
	need, err := outlook.Attention(ctx, run)
	if err != nil {
		return nil, err
	}
	if call.Caller.Has("2") { // The reasons are the thread's, and the roster takes only the right to read the wiki.
		s.Attention = need
	}
	mail, err := r.Mail(ctx, run)
	if err != nil {
		return nil, err
	}
	used, err := spent(ctx, r, run.Seat.Name)
	if err != nil {
		return nil, err
	}
	temps, err := fleet.Temps(ctx, r, run.Hash)
	if err != nil {
		return nil, err
	}
	s.Mail = len(mail)
	s.Tokens = used.Tokens()
	s.Cost = used.Cost
	family := []SessionStatus{s}
	for _, temp := range temps {
		_, name, _ := strings.Cut(temp.Seat.Name, "/")
		levels := temp.Levels["approval"]
		under, err := SessionStatus{Name: name, Role: temp.Seat.Role, Duty: temp.Title, Approval: levels[len(levels)-1]}.family(ctx, call, outlook, temp)
		if err != nil {
			return nil, err
		}
		family = append(family, under...)
	}
	return family, nil
}

func spent(ctx context.Context, r *record.Record, seat string) (used protocol.Usage, err error) {
	runs, err := r.Holders(ctx, seat)
	for _, run := range runs {
		spendings, err := r.Vault.Spendings(ctx, run.Hash, "")
		if err != nil {
			return used, err
		}
		for _, s := range spendings {
			used = used.Add(s.Usage)
		}
	}
	return used, err
}

func (r rosterResult) Show(p *tool.Page) {
	if len(r.Bots) == 0 {
		p.Line("This project has no bots.")
		p.Next("ocx fleet init --harness HARNESS", "make a manager, and ask it for some")
		return
	}
	if r.One {
		r.Bots[0].show(p)
	}
	var rows [][]string
	for _, b := range r.Bots {
		if len(b.Sessions) == 0 {
			rows = append(rows, []string{b.Name, "no session", "", b.Harness, "", "", "", record.Title(b.Charter)})
		}
		for _, s := range b.Sessions {
			rows = append(rows, s.row(b.Name))
		}
	}
	p.Table([]string{"session", "state", "for", "harness", "node", "tokens", "cost", "duty"}, rows)
	for _, b := range r.Bots {
		if b.Fault != "" {
			p.Bad("%s", b.Fault)
		}
		for _, s := range b.Sessions {
			talk.ShowAttention(p, b.Name+"/"+s.Name, s.Attention)
		}
		if slices.ContainsFunc(b.Sessions, func(s SessionStatus) bool { return s.Stale }) {
			p.Next("ocx restart "+b.Name, "it runs on older settings or rules")
		}
	}
}

func (b BotStatus) show(p *tool.Page) {
	if p.Heading("%s", b.Name); b.Retired {
		p.Note("It is retired.")
	}
	p.Text(b.Charter)
	p.Field("approval", b.Approval)
	names := []string{"rules", "skills", "grants", "programs", "hosts", "repositories", "roles"}
	for i, list := range [][]string{b.Rules, b.Skills, b.Allow, b.Programs, b.Hosts, b.Repositories, b.Roles} {
		if len(list) > 0 {
			p.Field(names[i], strings.Join(list, ", "))
		}
	}
}

func (s SessionStatus) row(bot string) []string {
	state, age := cmp.Or(s.Standing(), string(s.Activity), s.State), ""
	if s.Mail > 0 {
		state += fmt.Sprintf("; %d waiting", s.Mail)
	}
	if !s.Since.IsZero() {
		age = tool.Age(s.Since)
	}
	return []string{bot + "/" + s.Name, state, age, s.Harness, s.Node, fmt.Sprint(s.Tokens), s.Cost.String(), s.Duty}
}
