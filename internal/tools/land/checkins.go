package land

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// maxListed bounds the check-ins in a result. All are weighed, however many there are.
const maxListed = 200

// review is what both tools say of the work.
type review struct {
	Run      string    `json:"run,omitempty" doc:"the run that did the work"`
	Tip      string    `json:"tip,omitempty" doc:"the work's last check-in"`
	Checkins []checkin `json:"checkins" doc:"what it brings to trunk, oldest first; at most the newest 200"`
	Notes    []string  `json:"notes,omitempty" doc:"what to know before trusting it"`
}

type checkin struct {
	Hash    string          `json:"hash"`
	Branch  string          `json:"branch"`
	From    string          `json:"from" doc:"who the server received it from"`
	Comment string          `json:"comment"`
	CI      *record.Verdict `json:"ci,omitempty"`
	Audit   *record.Verdict `json:"audit,omitempty"`
}

// checkins returns what the work brings to trunk, oldest first. The tip is the last.
func (w Work) checkins(ctx context.Context, r *record.Record) ([]record.Checkin, error) {
	hashes, err := r.Repo.Ahead(ctx, w.Tip, w.against)
	if err != nil {
		return nil, err
	}
	all := make([]record.Checkin, len(hashes))
	for i, hash := range hashes {
		if all[i], err = r.CheckinInfo(ctx, hash); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (w Work) review(ctx context.Context, r *record.Record, brought []record.Checkin) (review, error) {
	v := review{Run: w.Run.Hash, Tip: w.Tip}
	note := func(format string, args ...any) { v.Notes = append(v.Notes, fmt.Sprintf(format, args...)) }
	if len(brought) > maxListed {
		note("Only the newest %d of its %d check-ins are listed.", maxListed, len(brought))
	}
	for _, c := range brought[max(len(brought)-maxListed, 0):] {
		v.Checkins = append(v.Checkins, checkin{c.Hash, c.Branch, c.Sender.Login, c.Comment, c.CI, c.Audit})
		if c.Sender.Run != w.Run.Hash && w.Run.Hash != "" {
			note("It includes %s, which the run did not send: that is from %s.", protocol.Short(c.Hash), c.Sender.Login)
		}
		if c.Audit != nil && !c.Audit.Pass && c.Hash != w.Tip {
			note("%s failed its audit; see that a later check-in mends that. %s said: %s", protocol.Short(c.Hash), c.Audit.From, record.Title(c.Audit.Note))
		}
	}
	others, err := w.leftOut(ctx, r, brought)
	for _, hash := range others {
		note("It leaves out %[1]s, which is on the same branch or from the same run: see ocx diff %[1]s", protocol.Short(hash))
	}
	return v, err
}

// leftOut returns check-ins that one might take for a part of a run's work, though neither it nor trunk
// has them: the tip of its branch, and the last that the run sent elsewhere.
func (w Work) leftOut(ctx context.Context, r *record.Record, brought []record.Checkin) (others []string, err error) {
	if w.own == nil {
		return nil, nil
	}
	isBrought := func(hash string) bool {
		return slices.ContainsFunc(brought, func(c record.Checkin) bool { return c.Hash == hash })
	}
	elsewhere, err := r.Repo.Last(ctx, slices.DeleteFunc(slices.Clone(w.own), isBrought))
	if err != nil {
		return nil, err
	}
	branchTip, err := r.Checkin(ctx, brought[len(brought)-1].Branch)
	if err != nil && tool.KindOf(err) != tool.NotFound { // It may be on no branch.
		return nil, err
	}
	for _, hash := range slices.Compact([]string{branchTip, elsewhere}) {
		if hash == "" || isBrought(hash) {
			continue
		}
		if entry, err := r.Repo.Entry(ctx, w.Trunk, hash); err != nil {
			return nil, err
		} else if entry == "" {
			others = append(others, hash)
		}
	}
	return others, nil
}

func (v review) show(p *tool.Page) {
	var rows [][]string
	for _, c := range v.Checkins {
		rows = append(rows, []string{protocol.Short(c.Hash), c.From, cmp.Or(c.CI.Word(), "-"), cmp.Or(c.Audit.Word(), "-"), record.Title(c.Comment)})
	}
	p.Table([]string{"check-in", "from", "ci", "audit", ""}, rows)
	for _, note := range v.Notes {
		p.Line("%s", note)
	}
}
