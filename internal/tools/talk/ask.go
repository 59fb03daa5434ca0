package talk

import (
	"context"
	"slices"
	"strings"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// A draft is a post that is ready to be written.
type draft struct {
	text   string
	change string // as a dry run lists it
	result postResult
}

// ask drafts a question.
func (in postInput) ask(ctx context.Context, r *record.Record, sender authority.Sender, to record.Post) (draft, error) {
	user, err := r.Addressee(ctx, in.For)
	if err != nil {
		return draft{}, err
	}
	q := protocol.Question{
		Question: strings.TrimSpace(in.Text), Stakes: strings.TrimSpace(in.Stakes),
		Options: in.Options, References: in.References, Run: sender.Run,
	}
	if slices.ContainsFunc(q.Options, func(option string) bool { return strings.TrimSpace(option) == "" }) {
		return draft{}, tool.Errorf(tool.Invalid, "an option is empty; give --options once for each answer that you offer")
	}
	if in.Checkin != "" {
		if !sender.Has("o") {
			return draft{}, tool.Errorf(tool.Refused, "naming a check-in takes Fossil's capability o")
		}
		checkin, err := r.Checkin(ctx, in.Checkin)
		if err != nil {
			return draft{}, err
		}
		q.References = append(protocol.Texts{checkin}, q.References...)
	}
	if in.Run != "" {
		run, err := r.Run(ctx, in.Run)
		if err != nil {
			return draft{}, err
		}
		if !authority.AsksAs(sender, run.Run, run.State.User) {
			return draft{}, tool.Errorf(tool.Refused, "run %s is not your own, so you cannot ask in its name; leave out --run", protocol.Short(run.Hash))
		}
		q.Run = run.Hash
	}
	if err := q.Check(in.For); err != nil {
		return draft{}, tool.Errorf(tool.Invalid, "the question cannot be asked: %w", err)
	}
	d := draft{
		text:   protocol.Message{To: in.For, Question: &q}.Text(q.Words(in.For)),
		change: "ask " + in.For + " a question", result: postResult{For: in.For},
	}
	if err := authority.MayRead(user, to.Place.Ticket); err != nil && user.Party == authority.Person {
		d.result.Warning = in.For + " cannot see it yet: " + err.Error()
	}
	return d, nil
}

// decide drafts a decision or a withdrawal.
func (in postInput) decide(ctx context.Context, r *record.Record, sender authority.Sender, to record.Post) (draft, error) {
	short := protocol.Short(to.Hash)
	q, open, err := r.Question(ctx, to.Hash)
	switch {
	case err != nil:
		return draft{}, err
	case to.Kind != protocol.KindQuestion:
		return draft{}, tool.Errorf(tool.Invalid, "%s is no question; give the hash of the question itself", short).WithFix("ocx questions")
	case !open:
		return draft{}, tool.Errorf(tool.Conflict, "question %s is closed; you can still reply to it", short).WithFix("ocx post %s TEXT", short)
	}
	decision := protocol.Decision{Note: strings.TrimSpace(in.Text), Withdrawn: in.Withdraw}
	d := draft{text: protocol.Message{Re: q.Hash, Decision: &decision}.Text(decision.Words()), change: "decide question " + short}
	switch q.OnDecision(sender, in.Withdraw) {
	case authority.Ignored:
		return draft{}, record.Refusal(authority.MayWithdraw(sender, q.Question))
	case authority.Decides:
		d.result.MayConfirm = q.Confirmers()
	case authority.Closes:
		d.change, d.result.Closed = "close question "+short, true
	}
	return d, nil
}
