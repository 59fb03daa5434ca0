package runs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/battery"
	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/tools/talk"
)

type batteryResult struct {
	Report *battery.Report `json:"report,omitempty"`
	Tasks  []listedTask    `json:"tasks,omitempty" doc:"with list"`
}

// Follow has the server make step after step, until the round is over.
func (r *batteryResult) Follow(ctx context.Context, call *tool.Call, remote tool.Remote, in batteryInput) error {
	if in.Step || in.List {
		return nil
	}
	id := protocol.Short(r.Report.Battery)
	left := slices.DeleteFunc(slices.Clone(r.Report.Trials), battery.Trial.Scored)
	call.Progress("Battery %s: %d of its %d trials to go.", id, len(left), len(r.Report.Trials))
	for !r.Report.Over {
		var now batteryResult
		err := talk.Poll(ctx, call, remote, "battery", batteryInput{Resume: r.Report.Battery, Step: true, Round: int(r.Report.Round)}, &now)
		if ctx.Err() != nil {
			return tool.Errorf(tool.Unavailable, "stopped waiting; a trial that is under way goes on, and no other is sent").WithFix("ocx battery --resume %s", id)
		} else if err != nil {
			return err
		}
		tellNews(call, r.Report, now.Report)
		*r = now
	}
	return nil
}

// tellNews gives a line for each trial that has been sent or has ended, and for a new reason to wait.
func tellNews(call *tool.Call, before, now *battery.Report) {
	for i, t := range now.Trials {
		switch was, which := before.Trials[i], fmt.Sprintf("[%d/%d] %s", i+1, len(now.Trials), t); {
		case t.HeldBack():
		case t.Outcome != was.Outcome && t.Why != "":
			call.Progress("%s: %s: %s", which, t.Outcome, t.Why)
		case t.Outcome != was.Outcome:
			call.Progress("%s: %s", which, t.Outcome)
		case t.Run != was.Run:
			call.Progress("%s: sent as run %s", which, protocol.Short(t.Run))
		}
	}
	if now.Waits != "" && now.Waits != before.Waits {
		call.Progress("%s", now.Waits)
	}
}

// Failed reports whether something kept the battery from measuring. A model's failure is only a result.
func (r batteryResult) Failed() bool { return r.Report != nil && len(r.Report.Amiss()) > 0 }

func (r batteryResult) Show(p *tool.Page) {
	if r.Report == nil {
		var rows [][]string
		for _, t := range r.Tasks {
			rows = append(rows, []string{t.Name, t.Kind, strings.Join(t.Needs, " "), t.Objective})
		}
		p.Table([]string{"task", "kind", "needs", ""}, rows)
		return
	}
	if table := r.Report.ByModel(); !r.Report.Check {
		p.Table(table[0], table[1:])
		p.Note("Steps, time and tokens are means over the scored trials.")
	}
	table := r.Report.ByTask()
	p.Table(table[0], table[1:])
	heldBack, unfinished := 0, !r.Report.Over
	for _, t := range r.Report.Amiss() {
		switch unfinished = unfinished || !t.Scored(); {
		case t.HeldBack():
			heldBack++
		case t.Outcome == battery.NotRun:
			p.Bad("Not run, and not scored: %s: %s", t, t.Why)
		case t.Outcome == battery.Pass:
			p.Bad("The task %s passes with nothing done.", t.Task)
		default:
			p.Bad("The solution of %s fails: %s", t.Task, t.Why)
		}
	}
	if heldBack > 0 {
		p.Bad("Not sent, since they would fare no better: %d more.", heldBack)
	}
	if r.Report.Check && r.Report.Over && !r.Failed() {
		p.Good("Each task's solution passes, and its untouched files fail.")
	}
	if r.Report.Note != "" {
		p.Link(r.Report.Note)
	}
	if unfinished {
		p.Next("ocx battery --resume "+protocol.Short(r.Report.Battery), "run the trials that have no score")
	}
}
