package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"ocx/internal/attention"
	"ocx/internal/authority"
	"ocx/internal/pool"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/tools/talk"
)

// Status says where runs stand.
var Status = tool.Define(tool.Spec{
	Name: "status", Group: group, Needs: "2r",
	Doc: "List the runs that are not over and the machines that take them, or say all about one run.",
}, status)

const recentRuns = 50

type statusInput struct {
	Run string `json:"run,omitempty" arg:"optional" doc:"one run, over or not, by its hash or a prefix"`
	All bool   `json:"all,omitempty" doc:"list the last 50 runs, also those that are over"`
}

type statusResult struct {
	Login string      `json:"login" doc:"who you are"`
	URL   string      `json:"url"`
	One   bool        `json:"one,omitempty" doc:"a run was named, and has every field"`
	Runs  []RunStatus `json:"runs"`

	Nodes []pool.Machine `json:"nodes" doc:"each machine that has asked for work in the last week; none for a visitor or a run"`

	Details *Details `json:"details,omitempty" doc:"of a run that was named"`
}

// RunStatus is where one run stands.
type RunStatus struct {
	attention.Attention
	Run          string             `json:"run"`
	State        protocol.Phase     `json:"state" doc:"waiting, running, paused or over"`
	Activity     protocol.Activity  `json:"activity,omitempty" doc:"while it runs: working, idle, blocked, or silent if its machine has been quiet for 90 seconds; while it waits: queued, if a scheduler has it"`
	Since        time.Time          `json:"since" doc:"when its state or activity last changed"`
	Detail       string             `json:"detail,omitempty" doc:"what it waits for, or how it ended"`
	Objective    string             `json:"objective" doc:"the start of it"`
	Pattern      string             `json:"pattern,omitempty"`
	Sender       string             `json:"sender"`
	Node         string             `json:"node"`
	Manual       bool               `json:"manual,omitempty" doc:"it waits for a person to start it"`
	ProcessUser  string             `json:"process_user,omitempty"`
	URL          string             `json:"url"`
	Hears        string             `json:"hears,omitempty" doc:"whom a session hears"`
	LastDelivery *lastDelivery      `json:"last_delivery,omitempty" doc:"the last line that a session was given"`
	Undelivered  int                `json:"undelivered,omitempty" doc:"how many lines wait for it"`
	Tokens       *Tokens            `json:"tokens,omitempty" doc:"absent if no model has been in its reach"`
	Resources    protocol.Resources `json:"resources,omitzero" doc:"what its sandbox uses of its node; absent while it has none, and in its first second"`
	Denied       []string           `json:"denied,omitempty" doc:"hosts that its gate refused"`
	Ended        *protocol.Ended    `json:"ended,omitempty"`
	Output       *protocol.Output   `json:"output,omitempty" doc:"of a named run that has ended"`
	Log          bool               `json:"log,omitempty" doc:"of a named run: the server keeps its whole log, and you may read that"`
}

type lastDelivery struct {
	Post string    `json:"post"`
	Time time.Time `json:"time"`
}

func status(ctx context.Context, call *tool.Call, in statusInput) (statusResult, error) {
	r, caller, err := record.For(ctx, call)
	if err != nil {
		return statusResult{}, err
	}
	var runs []record.Run
	switch {
	case in.Run != "":
		runs = make([]record.Run, 1)
		runs[0], _, err = readable(ctx, call, in.Run)
	case in.All:
		runs, err = r.RecentRuns(ctx, recentRuns)
	default:
		runs, err = r.OpenRuns(ctx)
	}
	if err != nil {
		return statusResult{}, err
	}
	result := statusResult{Login: caller.Login, URL: call.URL, One: in.Run != "", Runs: []RunStatus{}, Nodes: []pool.Machine{}}
	outlook, err := r.Outlook(ctx)
	if err != nil {
		return result, err
	}
	if caller.Login != "" && caller.Run == "" {
		result.Nodes = outlook.Machines
	}
	for _, run := range runs {
		if authority.MayRead(caller, run.Place.Ticket) != nil {
			continue
		}
		s, err := statusOf(ctx, r, run)
		if err != nil {
			return result, err
		}
		s.place(outlook.Placement, run)
		if s.Attention, err = outlook.Attention(ctx, run); err != nil {
			return result, err
		}
		s.Log = result.One && s.Ended != nil && authority.MayReadLog(caller, run.Place.Ticket, run.Verdict) == nil && r.HasLog(run)
		if s.URL = protocol.RunURL(call.URL, run.Hash); !result.One {
			s.Output = nil
		} else if result.Details, err = detailsOf(ctx, call, caller, outlook, run); err != nil {
			return result, err
		}
		result.Runs = append(result.Runs, s)
	}
	return result, nil
}

func statusOf(ctx context.Context, r *record.Record, run record.Run) (RunStatus, error) {
	state, short := run.State, protocol.Short(run.Hash)
	s := RunStatus{
		Run: run.Hash, State: state.Phase, Since: state.Since, Objective: run.Title, Pattern: run.Pattern,
		Sender: run.Sender.Login, Node: run.Node, ProcessUser: state.User, Manual: run.ByHand(),
	}
	progress, err := r.Vault.Progress(ctx, run.Hash)
	if err != nil {
		return s, err
	}
	if s.Tokens, err = spentBy(ctx, r, run); err != nil {
		return s, err
	}
	s.Denied = slices.DeleteFunc(progress.Denied, protocol.IsLoopback) // Earlier releases listed these, and to allow one opens a port of the node.
	switch state.Phase {
	case protocol.Waiting:
		if s.Detail = "for " + run.Node + " to take it"; s.Manual {
			s.Detail = "for ocx run " + short + " on " + run.Node
		}
	case protocol.Restarting:
		s.State, s.Detail = protocol.Waiting, fmt.Sprintf("to restart after %s", state.BackOff())
	case protocol.Running:
		s.Activity = protocol.Working
		if progress.Run != "" && progress.Number == state.Attempt && progress.Activity != protocol.Queued {
			s.Activity, s.Since, s.Detail = progress.Activity, progress.Since, progress.Detail
			s.Resources = progress.Resources
		}
		if state.Asked != nil {
			s.Detail = state.Asked.By + " has asked it to end"
		}
	default:
		words, m, err := r.Message(ctx, state.Ended)
		if err != nil {
			return s, err
		}
		if s.Detail = run.Refusal; m.Ended != nil {
			out := protocol.OutputIn(words)
			s.Ended, s.Output, s.Detail = m.Ended, &out, m.Ended.Summary()
		}
	}
	if state.Claimable() && progress.Activity == protocol.Queued && progress.Number == state.Attempt {
		s.Activity, s.Detail = protocol.Queued, "in the cluster's queue: "+progress.Detail
	}
	if run.Session && state.Phase != protocol.Over {
		s.Hears = authority.Audience(run.Run)
		if progress.Delivery != "" {
			s.LastDelivery = &lastDelivery{progress.Delivery, progress.Delivered}
		}
		s.Undelivered, err = r.Undelivered(ctx, run.Hash, progress.Delivery)
	}
	return s, err
}

func (r statusResult) Show(p *tool.Page) {
	switch {
	case r.One:
		r.Runs[0].show(p)
	case len(r.Runs) == 0:
		p.Line("No run is open at %s.", cmp.Or(r.URL, "this project"))
		p.Next("ocx create 'echo hello' --pattern run/shell --wait", "send one")
	default:
		var rows [][]string
		for _, s := range r.Runs {
			rows = append(rows, []string{protocol.Short(s.Run), s.Word(), tool.Age(s.Since), s.Node, s.uses(), s.lastGiven(), s.Objective})
		}
		p.Table([]string{"run", "state", "for", "node", "mem/cpu/procs", "last given", "objective"}, rows)
		r.showWaits(p)
		for _, s := range r.Runs {
			s.showAttention(p)
		}
	}
	if !r.One {
		showNodes(p, r.Nodes)
	}
}

// Word says where the run stands, for a list.
func (s RunStatus) Word() string {
	if s.Ended != nil && s.State == protocol.Over {
		return s.Ended.Summary()
	}
	return cmp.Or(s.Standing(), string(s.Activity), string(s.State))
}

func (s RunStatus) showAttention(p *tool.Page) {
	talk.ShowAttention(p, "Run "+protocol.Short(s.Run), s.Attention)
}

// uses is short, for a list.
func (s RunStatus) uses() string {
	r := s.Resources
	if r == (protocol.Resources{}) {
		return ""
	}
	return fmt.Sprintf("%s/%.0f%%/%d", protocol.Roughly(r.Memory), 100*r.Processors, r.Processes)
}

func (s RunStatus) lastGiven() string {
	given := ""
	if d := s.LastDelivery; d != nil {
		given = protocol.Short(d.Post) + ", " + tool.Age(d.Time) + " ago"
	} else if s.Hears != "" {
		given = "nothing yet"
	}
	if s.Undelivered > 0 {
		given += fmt.Sprintf("; %d waiting", s.Undelivered)
	}
	return given
}

func (s RunStatus) show(p *tool.Page) {
	for _, f := range [][2]string{
		{"run", s.Run}, {"objective", s.Objective}, {"state", s.Word() + ", for " + tool.Age(s.Since)},
		{"pattern", s.Pattern}, {"sender", s.Sender}, {"node", s.Node}, {"acts as", s.ProcessUser},
		{"hears", s.Hears}, {"last given", s.lastGiven()}, {"uses", s.Resources.String()},
	} {
		if f[1] != "" {
			p.Field(f[0], f[1])
		}
	}
	if s.Tokens != nil {
		p.Field("tokens", s.Tokens.String())
	}
	if s.Ended != nil {
		talk.ShowEnded(p, *s.Ended, *s.Output)
	} else if s.Detail != "" {
		p.Field("detail", s.Detail)
	}
	p.Link(s.URL)
	s.showAttention(p)
	if s.Log {
		p.Next("ocx logs "+protocol.Short(s.Run), "read its whole log")
	}
	for _, host := range s.Denied {
		p.Next("ocx environment --allow "+tool.Quote(host), "it was denied "+host+"; allow that for runs to come")
	}
	if s.Activity == protocol.Silent {
		p.Next("ocx stop --abandon "+protocol.Short(s.Run), "give it up, if its machine is not coming back")
	}
	if s.State == protocol.Paused && s.Need != attention.Stuck {
		p.Next("ocx resume "+protocol.Short(s.Run), "let it go on")
	}
}
