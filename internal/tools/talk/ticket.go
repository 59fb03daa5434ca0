package talk

import (
	"context"

	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Ticket files a ticket.
var Ticket = tool.Define(tool.Spec{Name: "ticket", Group: group, Needs: "n", Changes: true, Doc: "File a new, open ticket."}, ticket)

type ticketInput struct {
	Title       string `json:"title" doc:"one line"`
	Description string `json:"description" text:"true" doc:"in Markdown"`
}

type ticketResult struct {
	Ticket string `json:"ticket" doc:"its id"`
	URL    string `json:"url"`
}

func ticket(ctx context.Context, call *tool.Call, in ticketInput) (ticketResult, error) {
	r, sender, err := record.For(ctx, call)
	if err != nil {
		return ticketResult{}, err
	}
	title, err := record.Line("title", in.Title)
	if err != nil {
		return ticketResult{}, err
	}
	if err := plain(in.Description); err != nil {
		return ticketResult{}, err
	}
	change := r.NewChange(sender, "",
		artifact.Field{Name: "title", Value: title}, artifact.Field{Name: "icomment", Value: in.Description},
		artifact.Field{Name: "status", Value: "Open"})
	_, err = r.Send(ctx, call, sender, "file a ticket", change)
	return ticketResult{Ticket: change.Ticket, URL: record.Place{ID: change.Ticket, Ticket: true}.URL(call.URL)}, err
}

func (r ticketResult) Show(p *tool.Page) {
	p.Good("Filed ticket %s.", protocol.Short(r.Ticket))
	p.Link(r.URL)
	p.Next("ocx create OBJECTIVE --pattern PATTERN --ticket "+protocol.Short(r.Ticket), "send a run to work on it")
}
