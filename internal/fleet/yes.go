package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// maxDescription is below the size at which a list of questions cuts one short.
const maxDescription = 15 << 10

// proposalFence opens a question's proposal, which is the last of its words.
const proposalFence = "\n```ocx-change\n"

// A proposal is a change that waits for an admin's yes.
type proposal struct {
	Version int    `json:"version"`
	Bot     string `json:"bot"`
	Edits   []edit `json:"edits"`
	Asker   string `json:"asker,omitempty"` // the run to tell
}

// Outcome is what came of asking for a change.
type Outcome struct {
	Bot      string `json:"bot"`
	Question string `json:"question,omitempty" doc:"the question that the change waits on; without one, it is made"`
	For      string `json:"for,omitempty" doc:"the admin who is asked"`
	Moves    []Move `json:"moves,omitempty" doc:"what was done about its sessions"`
}

// Apply changes a bot as [Change] does, unless that leaves it unsound, and then brings its sessions in line.
func Apply(ctx context.Context, call *tool.Call, name string, edit func(*Bot) error) (Outcome, error) {
	r := record.Of(call)
	b, err := Change(ctx, call, name, soundly(ctx, r, edit))
	if err == nil && !call.DryRun {
		err = r.MakeProcessUser(ctx, name)
	}
	if err != nil {
		return Outcome{}, err
	}
	return Outcome{Bot: name, Moves: Up(ctx, call, b, "")}, nil
}

// Propose is [Apply] for an admin, whose call is its own yes. For anyone else it asks an admin.
// What is the change in a few words, such as "create the bot api".
func Propose(ctx context.Context, call *tool.Call, name, what string, edit func(*Bot) error) (Outcome, error) {
	r := record.Of(call)
	if call.Caller.Has("as") {
		return Apply(ctx, call, name, edit)
	}
	page, err := r.TrustedPage(ctx, PagePrefix+name)
	if err != nil {
		return Outcome{}, err
	}
	after, err := edited(ctx, r, name, page.Text, soundly(ctx, r, edit))
	if err != nil {
		return Outcome{}, err
	}
	before, _ := parsePage(name, page.Text) // It has just been parsed.
	p := proposal{Version: Version, Bot: name, Edits: diff(nil, before.tree(), after.tree()), Asker: call.Caller.Run}
	if len(p.Edits) == 0 {
		return Outcome{Bot: name}, nil
	}
	return p.ask(ctx, call, what)
}

// Sponsor returns the admin who answers for what a caller asks: the caller, the person above its run,
// or else the project's first admin.
func Sponsor(ctx context.Context, call *tool.Call) (string, error) {
	r, wish := record.Of(call), call.Caller.Login
	if call.Caller.Run != "" {
		run, err := r.Run(ctx, call.Caller.Run)
		if wish = run.Head; err != nil {
			return "", err
		}
	}
	return r.AdminFor(ctx, wish)
}

func (p proposal) ask(ctx context.Context, call *tool.Call, what string) (Outcome, error) {
	r := record.Of(call)
	admin, adminErr := Sponsor(ctx, call)
	server, serverErr := r.Server(ctx, call.DryRun)
	open, err := r.Questions(ctx)
	if err = cmp.Or(err, adminErr, serverErr); err != nil {
		return Outcome{}, err
	}
	q := protocol.Question{
		Question: fmt.Sprintf("%s asks to %s. This is the whole change to %s%s:\n\n%s", protocol.Inline(call.Caller.Login), what, PagePrefix, p.Bot, describe(p.Edits)),
		Options:  protocol.Texts{"Yes", "No"}, Stakes: "An admin's Yes makes the change at once. Any other answer drops it.",
	}
	if len(q.Question) > maxDescription {
		return Outcome{}, tool.Errorf(tool.Invalid, "the change is longer than the %s that a question shows; shorten it, or have an admin make it", protocol.Size(maxDescription))
	}
	out := Outcome{Bot: p.Bot, For: admin}
	if i := slices.IndexFunc(open, func(o record.Question) bool {
		return o.Sender.Party == authority.Server && o.Asks.Question == q.Question
	}); i >= 0 {
		out.Question = open[i].Hash
		return out, nil
	}
	words := q.Words(admin) + proposalFence + strings.ReplaceAll(asJSON(p), "`", `\u0060`) + "\n```"
	thread := r.NewThread(server, record.Title("May "+call.Caller.Login+" "+what+"?"), protocol.Message{To: admin, Question: &q}.Text(words))
	out.Question, err = r.Send(ctx, call, server, "ask "+admin+" whether to "+what, thread)
	return out, err
}

// IsYes reports whether the note of a decision is a plain yes.
func IsYes(note string) bool { return protocol.Picks(note, []string{"Yes"}) == 0 }

// Settle carries out each proposal that an admin has decided, and closes its question.
func Settle(ctx context.Context, r *record.Record) error {
	decided, err := r.DecidedForServer(ctx)
	for _, q := range decided {
		err = errors.Join(err, settle(ctx, r, q))
	}
	return err
}

func settle(ctx context.Context, r *record.Record, q record.Question) error {
	d, decided, err := r.Deciding(ctx, q, authority.Sender.Admin)
	if !decided {
		return err
	}
	return conclude(ctx, r, q, d)
}

// conclude closes the question last, so that after a crash it is all done again, to no further effect.
func conclude(ctx context.Context, r *record.Record, q record.Question, d record.Decision) error {
	words, _, readErr := r.Message(ctx, q.Hash)
	server, err := r.Server(ctx, false)
	if err = cmp.Or(err, readErr); err != nil {
		return err
	}
	var p proposal
	_, block, _ := strings.Cut(words[max(strings.LastIndex(words, proposalFence), 0):], proposalFence)
	note := fmt.Sprintf("The change is not made: %s answered:\n\n%s", protocol.Inline(d.From), protocol.Quote(d.Note))
	if json.NewDecoder(strings.NewReader(block)).Decode(&p) != nil || p.Version != Version {
		note = "The change is not made: this release of OCX cannot read it. Ask again."
	} else if IsYes(d.Note) {
		if note, err = p.carryOut(ctx, r, d.From); err != nil {
			return err
		}
	}
	if p.Asker != "" {
		asker, err := r.Run(ctx, p.Asker)
		if err == nil {
			text := fmt.Sprintf("On question %s, about %s: %s", protocol.Short(q.Hash), protocol.Inline(p.Bot), note)
			_, err = r.WriteOnce(ctx, q.Hash+"/told", server, r.NewReply(server, asker.Place, asker.Hash, text))
		}
		if err != nil && tool.KindOf(err) != tool.NotFound { // One that has been shunned cannot be told.
			return err
		}
	}
	closing := protocol.Decision{Note: note}
	_, err = r.WriteOnce(ctx, q.Hash+"/closed", server, r.NewReply(server, q.Place, d.Hash, protocol.Message{Re: q.Hash, Decision: &closing}.Text(closing.Words())))
	return err
}

// carryOut applies a proposal, and says how that went. An error is worth another try.
func (p proposal) carryOut(ctx context.Context, r *record.Record, admin string) (string, error) {
	out, err := Apply(ctx, &tool.Call{Env: r}, p.Bot, func(b *Bot) error { return b.applyEdits(p.Edits) })
	if kind := tool.KindOf(err); kind == tool.Internal || kind == tool.Unavailable {
		return "", err
	} else if err != nil {
		return "The change is not made: " + protocol.Inline(err.Error()), nil
	}
	note := protocol.Inline(admin) + " said yes, and the change is made."
	for _, m := range out.Moves {
		note += "\n- " + protocol.Inline(strings.TrimSpace(fmt.Sprintf("%s %s. %s %s", m.Session, m.Did, m.Why, m.Fix)))
	}
	return note, nil
}
