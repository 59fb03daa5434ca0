// Package review holds the tools with which check-ins are judged. Which verdicts count is decided by
// package authority, and the record keeps track of those that stand.
package review

import (
	"context"
	"strings"

	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

const group = "Review"

// Audit records a verdict on a check-in.
var Audit = tool.Define(tool.Spec{
	Name: "audit", Group: group, Needs: "i", Changes: true,
	Doc: "Record your verdict on someone else's check-in. It replaces any that you gave before. A fail goes to the session that made the check-in.",
}, audit)

type auditInput struct {
	Checkin string `json:"checkin" doc:"the check-in, by its hash or a prefix; a branch means its tip"`
	Verdict string `json:"verdict" doc:"pass or fail"`
	Note    string `json:"note" text:"true" doc:"what you found; for a fail, what must be mended"`
	Against string `json:"against" doc:"the objective that you judged it against"`
}

type auditResult struct {
	Checkin  string          `json:"checkin"`
	Verdict  string          `json:"verdict" doc:"pass or fail"`
	Standing *record.Verdict `json:"standing,omitempty" doc:"the audit that now decides: yours, unless another auditor's fail outweighs your pass"`
	URL      string          `json:"url"`
}

func audit(ctx context.Context, call *tool.Call, in auditInput) (result auditResult, err error) {
	word := strings.ToLower(strings.TrimSpace(in.Verdict))
	switch {
	case word != protocol.Pass && word != protocol.Fail:
		return result, tool.Errorf(tool.Invalid, "the verdict is pass or fail, not %.40q", in.Verdict)
	case strings.TrimSpace(in.Note) == "":
		return result, tool.Errorf(tool.Invalid, "the note is empty; say what you found")
	case strings.TrimSpace(in.Against) == "":
		return result, tool.Errorf(tool.Invalid, "say what objective you judged the check-in against")
	case len(in.Note) > protocol.MaxAudit || len(in.Against) > protocol.MaxAudit:
		return result, tool.Errorf(tool.Invalid, "the note and the objective each have a limit of %s; post the details, and name that post",
			protocol.Size(protocol.MaxAudit))
	}
	r, sender, err := record.For(ctx, call)
	if err != nil {
		return result, err
	}
	c, err := checkinNamed(ctx, r, in.Checkin)
	if err != nil {
		return result, err
	}
	if err := r.MayAudit(ctx, sender, c); err != nil {
		return result, err
	}
	tag := artifact.Tag{Op: '+', Name: protocol.TagAudited, Target: c.Hash, Value: protocol.AuditValue(word, in.Note, in.Against)}
	written, err := r.Send(ctx, call, sender, "tag "+protocol.Short(c.Hash)+" audited: "+word, r.NewTags(sender, tag))
	result = auditResult{Checkin: c.Hash, Verdict: word, URL: call.URL + "/info/" + c.Hash}
	if err != nil || call.DryRun {
		return result, err
	}
	if kept, err := r.AuditIn(ctx, written, c.Hash); err != nil {
		return result, err
	} else if kept.Word() != word {
		return result, tool.Errorf(tool.Internal, "the verdict was sent as %s, but the repository did not keep it", protocol.Short(written))
	}
	c, err = r.CheckinInfo(ctx, c.Hash)
	result.Standing = c.Audit
	return result, err
}

func checkinNamed(ctx context.Context, r *record.Record, name string) (record.Checkin, error) {
	hash, err := r.Checkin(ctx, strings.TrimSpace(name))
	if err != nil {
		return record.Checkin{}, err
	}
	return r.CheckinInfo(ctx, hash)
}

func (r auditResult) Show(p *tool.Page) {
	p.Good("Audited %s: %s.", protocol.Short(r.Checkin), r.Verdict)
	if r.Standing != nil && r.Standing.Word() != r.Verdict {
		p.Bad("It still counts as failed, until %s changes that verdict:", r.Standing.From)
		p.Text(r.Standing.Note)
	}
	p.Link(r.URL)
}
