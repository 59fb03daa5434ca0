package talk

import (
	"context"
	"strings"
	"time"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Question is an open question, as one caller sees it.
type Question struct {
	Hash       string            `json:"hash"`
	Question   string            `json:"question"`
	For        string            `json:"for" doc:"whom it is put to"`
	Options    []string          `json:"options" doc:"the first is recommended"`
	Stakes     string            `json:"stakes,omitempty" doc:"what depends on the answer"`
	References []string          `json:"references"`
	Checkins   []Tryout          `json:"checkins,omitempty" doc:"the check-ins among its references"`
	From       string            `json:"from" doc:"who the server received it from; for history, the author that it names"`
	Party      authority.Party   `json:"party" doc:"person, node, run or history"`
	Run        string            `json:"run,omitempty" doc:"the run that asked"`
	Time       time.Time         `json:"time"`
	Place      record.Place      `json:"place" doc:"its thread or ticket"`
	ReplyTo    string            `json:"reply_to,omitempty" doc:"the post that it answers"`
	URL        string            `json:"url"`
	Decisions  []record.Decision `json:"decisions" doc:"oldest first"`
	MayConfirm []string          `json:"may_confirm" doc:"whose decision closes it"`
	Choices    []Choice          `json:"choices" doc:"what you can do about it"`
}

// Tryout is a check-in that a question asks someone to try.
type Tryout struct {
	Hash  string `json:"hash"`
	URL   string `json:"url"`
	Here  string `json:"here" doc:"the command that brings it into your checkout"`
	There string `json:"there" doc:"the command that runs a command of yours on it, in a sandbox"`
}

// Choice is one call of post, on a question.
type Choice struct {
	Label       string `json:"label"`
	Text        string `json:"text,omitempty" doc:"what it posts; absent if you supply the words"`
	Withdraw    bool   `json:"withdraw,omitempty" doc:"it withdraws the question; otherwise it is a decision"`
	Recommended bool   `json:"recommended,omitempty"`
	Command     string `json:"command" doc:"quoted for a shell"`
}

// Describe returns a question as the caller sees it.
func Describe(ctx context.Context, call *tool.Call, caller authority.Sender, q record.Question) (Question, error) {
	d := Question{
		Hash: q.Hash, Question: q.Asks.Question, For: q.For, Stakes: q.Asks.Stakes,
		Options: append([]string{}, q.Asks.Options...), References: append([]string{}, q.Asks.References...),
		From: q.Sender.Login, Party: q.Sender.Party, Run: q.Run, Time: q.Time, Place: q.Place, ReplyTo: q.ReplyTo, URL: q.URL(call.URL),
		Decisions: append([]record.Decision{}, q.Decisions...), MayConfirm: q.Confirmers(), Choices: choices(caller, q),
	}
	for _, reference := range d.References {
		if !caller.Has("o") {
			break
		}
		hash, err := record.Of(call).Checkin(ctx, reference)
		if tool.KindOf(err) == tool.Internal {
			return d, err
		}
		if short := protocol.Short(hash); err == nil {
			d.Checkins = append(d.Checkins, Tryout{
				Hash: hash, URL: call.URL + "/info/" + hash,
				Here: "fossil update " + short, There: "ocx create COMMAND --pattern run/shell --of " + short + " --wait",
			})
		}
	}
	return d, nil
}

func choices(caller authority.Sender, q record.Question) []Choice {
	all := []Choice{}
	if caller.Login == "" {
		return all
	}
	add := func(c Choice) {
		c.Command = c.command(q.Hash)
		all = append(all, c)
	}
	if q.Fault == "" && (q.For == caller.Login || !q.ClosedBy(caller)) {
		for i, option := range q.Asks.Options {
			option = strings.Join(strings.Fields(protocol.Printable(option)), " ")
			add(Choice{Label: option, Text: option, Recommended: i == 0})
		}
		add(Choice{Label: "answer in your own words"})
	}
	if q.ToConfirm(caller.Login) {
		add(Choice{Label: "confirm that it is answered, which closes it", Text: "Confirmed."})
	} else if authority.MayWithdraw(caller, q.Question) == nil {
		add(Choice{Label: "withdraw it", Text: "No longer needed.", Withdraw: true})
	}
	return all
}

func (c Choice) command(question string) string {
	text, flag := tool.Quote(c.Text), "--decision"
	switch {
	case c.Text == "":
		text = "TEXT"
	case c.Text[0] == '-':
		text = tool.Quote(" " + c.Text) // The space, which post drops, keeps it from being a flag.
	}
	if c.Withdraw {
		flag = "--withdraw"
	}
	return "ocx post " + protocol.Short(question) + " " + text + " " + flag
}

// Show puts the question on a page, with a command for each choice. What users wrote goes into
// fields, where no line of it can pass for a command.
func (q Question) Show(p *tool.Page) {
	p.Field("question", q.Question)
	from := q.From
	if q.Party == authority.History {
		from += " (unverified: it is older than OCX here)"
	}
	p.Field("asked", "of "+q.For+" by "+from+", "+tool.Age(q.Time)+" ago")
	if q.Stakes != "" {
		p.Field("stakes", q.Stakes)
	}
	for _, option := range q.Options {
		if !q.offersOptions() {
			p.Field("option", option)
		}
	}
	for _, reference := range q.References {
		p.Field("see", reference)
	}
	for _, c := range q.Checkins {
		p.Field("check-in", c.URL)
	}
	for _, d := range q.Decisions {
		p.Field("decided", d.From+": "+d.Note)
	}
	p.Field("where", q.URL)
	for _, c := range q.Checkins {
		p.Next(c.Here, "try it in your checkout")
		p.Next(c.There, "or in a sandbox")
	}
	for _, c := range q.Choices {
		switch {
		case c.Recommended:
			p.Next(c.Command, "recommended")
		case c.Label == c.Text:
			p.Next(c.Command, "")
		default:
			p.Next(c.Command, c.Label)
		}
	}
}

func (q Question) offersOptions() bool { return len(q.Choices) > 0 && q.Choices[0].Recommended }

// openQuestion returns the question that a post asks, or nil if it asks none that is open.
func openQuestion(ctx context.Context, call *tool.Call, caller authority.Sender, p record.Post) (*Question, error) {
	if p.Kind != protocol.KindQuestion || !p.Counts {
		return nil, nil
	}
	q, open, err := record.Of(call).Question(ctx, p.Hash)
	if !open {
		return nil, err
	}
	described, err := Describe(ctx, call, caller, q)
	return &described, err
}

// announce tells a person who goes on waiting for a run that it has asked something.
func (q Question) announce(call *tool.Call) {
	call.Progress("It asks %s: %s", q.For, record.Title(q.Question))
	for _, c := range q.Choices {
		call.Progress("  %s", c.Command)
	}
}
