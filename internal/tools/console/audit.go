package console

import (
	"context"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/tools/review"
)

// Checkin is a check-in that nobody has audited.
type Checkin struct {
	Hash    string `json:"hash"`
	Branch  string `json:"branch"`
	Sender  string `json:"sender"`
	CI      string `json:"ci" doc:"pass, fail or none"`
	Comment string `json:"comment"`
	URL     string `json:"url"`
}

// toAudit returns the head of the audit queue and its length, or nothing to a caller who may not see it.
func toAudit(ctx context.Context, call *tool.Call) ([]Checkin, int, error) {
	var queue struct {
		Checkins []Checkin `json:"checkins"`
		Total    int       `json:"total"`
	}
	if review.Unaudited.Permit(call.Caller) == nil {
		if err := tool.Local(call).Call(ctx, review.Unaudited.Name, struct{}{}, &queue); err != nil {
			return nil, 0, err
		}
	}
	return append([]Checkin{}, queue.Checkins[:min(len(queue.Checkins), shownRows)]...), queue.Total, nil
}

func (r Result) showAudits(p *tool.Page) {
	for _, c := range r.ToAudit {
		short := protocol.Short(c.Hash)
		p.Heading("To audit: %s", short)
		p.Field("comment", record.Title(c.Comment))
		p.Field("made", "by "+c.Sender+" on "+c.Branch)
		p.Field("ci", c.CI)
		p.Field("see", c.URL)
		p.Next("ocx audit "+short+" pass NOTE AGAINST", "AGAINST is the objective that you judged it against")
		p.Next("ocx audit "+short+" fail NOTE AGAINST", "")
	}
	if r.Unaudited > len(r.ToAudit) {
		p.Next("ocx unaudited", "more check-ins wait than are shown")
	}
}
