package review

import (
	"cmp"
	"context"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Unaudited lists the check-ins that wait for an audit.
var Unaudited = tool.Define(tool.Spec{
	Name: "unaudited", Group: group, Needs: "o",
	Doc: "List the check-ins that change files and that no other party has audited. The oldest come first, 50 at most. Imported history is left out.",
}, unaudited)

const maxUnaudited = 50

type unauditedInput struct {
	Branch  string `json:"branch,omitempty" doc:"only this branch's; without it, every branch's"`
	Checkin string `json:"checkin,omitempty" doc:"only this check-in, to learn whether it waits"`
}

type unauditedResult struct {
	Checkins []waiting `json:"checkins"`
	Total    int       `json:"total" doc:"how many wait, listed or not"`
}

type waiting struct {
	Hash    string    `json:"hash"`
	Branch  string    `json:"branch"`
	Comment string    `json:"comment"`
	Sender  string    `json:"sender" doc:"who the server received it from"`
	Time    time.Time `json:"time" doc:"when the server received it"`
	CI      string    `json:"ci" doc:"pass, fail or none"`
	URL     string    `json:"url"`
}

func unaudited(ctx context.Context, call *tool.Call, in unauditedInput) (result unauditedResult, err error) {
	r := record.Of(call)
	// A slip in a name must not read as an empty queue.
	if in.Branch != "" {
		if tip, err := checkinNamed(ctx, r, in.Branch); err != nil {
			return result, err
		} else if tip.Branch != in.Branch {
			return result, tool.Errorf(tool.NotFound, "%.80q is no branch; it names a check-in on %.80q", in.Branch, tip.Branch)
		}
	}
	if in.Checkin != "" {
		if in.Checkin, err = r.Checkin(ctx, in.Checkin); err != nil {
			return result, err
		}
	}
	checkins, total, err := r.Unaudited(ctx, in.Branch, in.Checkin, maxUnaudited)
	result = unauditedResult{Checkins: make([]waiting, len(checkins)), Total: total}
	for i, c := range checkins {
		result.Checkins[i] = waiting{
			Hash: c.Hash, Branch: c.Branch, Comment: c.Comment, Sender: c.Sender.Login,
			Time: c.Time, CI: cmp.Or(c.CI.Word(), "none"), URL: call.URL + "/info/" + c.Hash,
		}
	}
	return result, err
}

func (r unauditedResult) Show(p *tool.Page) {
	if r.Total == 0 {
		p.Good("No check-in waits for an audit.")
		return
	}
	var rows [][]string
	for _, c := range r.Checkins {
		rows = append(rows, []string{protocol.Short(c.Hash), tool.Age(c.Time), c.Branch, c.Sender, c.CI, record.Title(c.Comment)})
	}
	p.Table([]string{"check-in", "age", "branch", "from", "ci", "comment"}, rows)
	if r.Total > len(rows) {
		p.Note("These are the oldest %d of %d.", len(rows), r.Total)
	}
	p.Link(r.Checkins[0].URL)
	p.Next("ocx audit "+protocol.Short(r.Checkins[0].Hash)+" pass NOTE AGAINST", "give your verdict, pass or fail, on the oldest")
}
