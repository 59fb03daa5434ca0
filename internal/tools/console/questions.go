package console

import (
	"cmp"
	"context"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/tools/talk"
)

// Questions lists the open questions.
var Questions = tool.Define(tool.Spec{
	Name: "questions", Group: group, Needs: "2r",
	Doc: "List the open questions: those that wait on you, those whose answer you have to confirm, and the rest.",
}, questions)

// Input says whose view is wanted.
type Input struct {
	For string `json:"for,omitempty" doc:"the user whose view it is; by default, yours"`
}

// Lists holds the open questions that the caller may read, oldest first, as they stand for one user.
type Lists struct {
	For       string          `json:"for" doc:"whose view it is"`
	Own       bool            `json:"own" doc:"whether that is you; only then do questions have choices"`
	Waiting   []talk.Question `json:"waiting" doc:"for the user, who has not decided"`
	ToConfirm []talk.Question `json:"to_confirm" doc:"sent by the user or the user's run, and decided; it may be waiting too"`
	Open      []talk.Question `json:"open" doc:"all others"`
	Malformed []Malformed     `json:"malformed" doc:"those that cannot be answered as they are written"`
}

// Malformed is a question that waits on nobody, because of how it is written.
type Malformed struct {
	Hash    string        `json:"hash"`
	From    string        `json:"from"`
	Why     string        `json:"why"`
	URL     string        `json:"url"`
	Choices []talk.Choice `json:"choices" doc:"what you can do about it"`
}

func questions(ctx context.Context, call *tool.Call, in Input) (Lists, error) {
	r, caller, err := record.For(ctx, call)
	if err != nil {
		return Lists{}, err
	}
	user := cmp.Or(in.For, caller.Login)
	l := Lists{For: user, Own: user == caller.Login, Waiting: []talk.Question{}, ToConfirm: []talk.Question{}, Open: []talk.Question{}, Malformed: []Malformed{}}
	if !l.Own {
		if _, err := r.Addressee(ctx, user); err != nil {
			return l, err
		}
	}
	open, err := r.Questions(ctx)
	for _, q := range open {
		if authority.MayRead(caller, q.Place.Ticket) != nil {
			continue
		}
		described, err := talk.Describe(ctx, call, caller, q)
		if err != nil {
			return l, err
		}
		l.add(q, described)
	}
	return l, err
}

func (l *Lists) add(q record.Question, described talk.Question) {
	if !l.Own {
		described.Choices = []talk.Choice{}
	}
	if q.Fault != "" {
		l.Malformed = append(l.Malformed, Malformed{Hash: q.Hash, From: described.From, Why: q.Fault, URL: described.URL, Choices: described.Choices})
		return
	}
	waits, toConfirm := q.WaitsOn(l.For), q.ToConfirm(l.For)
	if waits {
		l.Waiting = append(l.Waiting, described)
	}
	if toConfirm {
		l.ToConfirm = append(l.ToConfirm, described)
	}
	if !waits && !toConfirm {
		l.Open = append(l.Open, described)
	}
}

func (l Lists) empty() bool { return len(l.Waiting)+len(l.ToConfirm)+len(l.Open)+len(l.Malformed) == 0 }

// whom names the user in a sentence.
func (l Lists) whom() string {
	if l.Own {
		return "you"
	}
	return l.For
}

// Show puts the lists on a page: in full what the user has to act on, and the rest in brief.
func (l Lists) Show(p *tool.Page) {
	if len(l.Waiting)+len(l.ToConfirm) == 0 {
		p.Good("No question waits on %s.", l.whom())
	}
	shown := map[string]bool{}
	for _, q := range l.Waiting {
		shown[q.Hash] = true
		p.Heading("Waiting on %s: %s", l.whom(), protocol.Short(q.Hash))
		q.Show(p)
	}
	for _, q := range l.ToConfirm {
		if !shown[q.Hash] {
			p.Heading("For %s to confirm: %s", l.whom(), protocol.Short(q.Hash))
			q.Show(p)
		}
	}
	if len(l.Open) > 0 {
		var rows [][]string
		for _, q := range l.Open {
			state := "undecided"
			if len(q.Decisions) > 0 {
				state = "decided"
			}
			rows = append(rows, []string{protocol.Short(q.Hash), record.Title(q.For), q.From, tool.Age(q.Time), state, record.Title(q.Question)})
		}
		p.Heading("Other open questions")
		p.Table([]string{"question", "for", "from", "age", "state", "asks"}, rows)
	}
	if len(l.Malformed) > 0 {
		p.Heading("Malformed questions")
	}
	for _, m := range l.Malformed {
		p.Field(protocol.Short(m.Hash), "from "+m.From+": "+m.Why+"\n"+m.URL)
		for _, c := range m.Choices {
			p.Next(c.Command, c.Label)
		}
	}
}
