// Package upkeep holds the tools that keep a served project in good order.
package upkeep

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"ocx/internal/attention"
	"ocx/internal/authority"
	"ocx/internal/pool"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/version"
)

const group = "Start"

const makeRoom = "delete files there, or stop runs and remove their workspaces"

// Checkup is the server's part of `health`.
var Checkup = tool.Define(tool.Spec{
	Name: "checkup", Group: group,
	Doc: "Have the server look for lost letters, for machines that are quiet, full or of another release, and for runs that are stuck. ocx health calls this.",
}, checkup)

// A Finding is something wrong, and how to mend it.
type Finding struct {
	What string `json:"what"`
	Fix  string `json:"fix,omitempty"`
}

// Report is what a checkup found.
type Report struct {
	Release  string    `json:"release" doc:"the server's"`
	Time     time.Time `json:"time" doc:"by the server's clock"`
	Findings []Finding `json:"findings" doc:"if there are any, the exit status is 1; only an admin is told of others' letters"`
}

func checkup(ctx context.Context, call *tool.Call, _ struct{}) (Report, error) {
	report := Report{Release: version.String(), Time: time.Now().UTC(), Findings: []Finding{}}
	if call.Caller.Login == "" || call.Caller.Run != "" {
		return report, nil
	}
	r, admin := record.Of(call), call.Caller.Has("a")
	lost, err := r.LostLetters(ctx)
	if err != nil {
		return report, err
	}
	for _, l := range lost {
		if admin {
			report.Findings = append(report.Findings, lostLetter(l, tool.Quote(r.Repo.Path)))
		} else if l.Login == call.Caller.Login {
			report.Findings = append(report.Findings, lostLetter(l, "REPOSITORY"))
		}
	}
	outlook, err := r.Outlook(ctx)
	if err != nil {
		return report, err
	}
	for _, m := range outlook.Machines {
		if call.Caller.Has("2r") {
			report.Findings = append(report.Findings, troubles(m, report.Release)...)
		}
	}
	if r.Reserve.Full() && admin && !slices.ContainsFunc(outlook.Machines, fullHere) {
		disk := protocol.Disk{Free: r.Reserve.Free(), FewInodes: r.Reserve.FewInodes()}
		report.Findings = append(report.Findings, FullDisk("the server's", disk, "on the server"))
	}
	stuck, err := stuckRuns(ctx, call, outlook)
	if err != nil {
		return report, err
	}
	report.Findings = append(report.Findings, stuck...)
	restored, err := r.Vault.Restored(ctx)
	if restored.Unasked && admin {
		report.Findings = append(report.Findings, Finding{
			fmt.Sprintf("on %s the repository was found older than its vault, so what had come in between is lost; if a newer copy exists, stop the server and put that back",
				restored.Time.Format(time.DateOnly)),
			"ocx forget --rewind",
		})
	}
	return report, err
}

// fullHere reports whether a machine is the server's own host, and has said that its disk is full.
func fullHere(m pool.Machine) bool {
	host, _ := os.Hostname() // Without a name, the same disk is told of twice.
	return m.Name == host && m.Disk.Full && !m.Quiet
}

// FullDisk is the finding for a full disk that no node has told of.
func FullDisk(whose string, disk protocol.Disk, where string) Finding {
	return Finding{
		fmt.Sprintf("%s disk is full (%s); %s", whose, disk.Left(), makeRoom),
		where + ": ocx workspaces",
	}
}

// stuckRuns returns one finding for each cause that keeps runs from going on.
func stuckRuns(ctx context.Context, call *tool.Call, outlook record.Outlook) ([]Finding, error) {
	r, caller, err := record.For(ctx, call)
	if err != nil {
		return nil, err
	}
	open, err := r.OpenRuns(ctx)
	if err != nil {
		return nil, err
	}
	var firsts []record.Obstacle
	others := map[string]int{} // by the fix that they share
	for _, run := range open {
		obstacle, stuck, err := obstacleOf(ctx, outlook, run)
		if err != nil {
			return nil, err
		}
		if !stuck || authority.MayRead(caller, run.Place.Ticket) != nil {
			continue
		}
		if slices.ContainsFunc(firsts, func(first record.Obstacle) bool { return first.Fix == obstacle.Fix }) {
			others[obstacle.Fix]++
		} else {
			firsts = append(firsts, obstacle)
		}
	}
	var found []Finding
	for _, first := range firsts {
		subject := "run " + protocol.Short(first.Run)
		if others[first.Fix] > 0 {
			subject += fmt.Sprintf(", like %d more,", others[first.Fix])
		}
		found = append(found, Finding{subject + " " + first.Why, first.Fix})
	}
	return found, nil
}

// obstacleOf also counts an idle session that has no machine, since its next post would wait. Any other
// trouble of a bot's is for the fleet's part of `health` to tell.
func obstacleOf(ctx context.Context, outlook record.Outlook, run record.Run) (record.Obstacle, bool, error) {
	if obstacle, stranded := outlook.Stranded(run); stranded {
		return obstacle, true, nil
	}
	if run.Seat.Name != "" && run.Seat.Role == "" {
		return record.Obstacle{}, false, nil
	}
	a, err := outlook.Attention(ctx, run)
	return record.Obstacle{Run: run.Hash, Why: a.Words(), Fix: a.Fix}, a.Need == attention.Stuck, err
}

func lostLetter(l record.LostLetter, repository string) Finding {
	login := tool.Quote(l.Login)
	f := Finding{
		fmt.Sprintf("%s has lost the letter %s, which Fossil's user editor drops when it saves; if that was meant: ocx forget --letters %s", l.Login, l.Letter.Letter, login),
		fmt.Sprintf("fossil user capabilities %s %s -R %s", login, tool.Quote(l.Left+l.Letter.Letter), repository),
	}
	if l.Letter.Letter == "R" && l.Login != "reader" && l.Login != "developer" {
		f.Fix = "ocx sender " + login
	}
	return f
}

func troubles(m pool.Machine, release string) (found []Finding) {
	name := fmt.Sprintf("the machine %s of %s", m.Label(), m.Login)
	if m.Quiet {
		return []Finding{{
			fmt.Sprintf("%s has been quiet for %s; if it has gone for good: ocx forget --machine %s", name, tool.Age(m.Seen), tool.Quote(protocol.Short(m.Clone))),
			"on " + m.Name + ": ocx daemon",
		}}
	}
	if m.Release != release {
		found = append(found, Finding{
			fmt.Sprintf("%s runs release %s, and the server %s", name, m.Release, release),
			"on " + m.Name + ", install release " + release + " and restart: ocx daemon",
		})
	}
	if trouble := m.Disk.Trouble(); trouble != "" {
		found = append(found, Finding{name + " takes no runs: " + trouble + "; " + makeRoom, "on " + m.Name + ": ocx workspaces"})
	}
	return found
}

// Failed makes the exit status 1.
func (r Report) Failed() bool { return len(r.Findings) > 0 }

// Show lists the findings.
func (r Report) Show(p *tool.Page) {
	if !r.Failed() {
		p.Good("The server finds nothing wrong.")
	}
	for _, f := range r.Findings {
		p.Bad("%s", f.What)
		if f.Fix != "" {
			p.Next(f.Fix, "mend it")
		}
	}
}
