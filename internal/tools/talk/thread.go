package talk

import (
	"cmp"
	"context"
	"math"
	"time"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Thread reads a thread or a ticket.
var Thread = tool.Define(tool.Spec{
	Name: "thread", Group: group, Needs: "2r",
	Doc: "Read a thread or a ticket, 20 posts at a time. They come in the order the server received them, each with its true sender.",
}, thread)

const (
	postsAtATime = 20
	maxLast      = 200
)

type threadInput struct {
	Of    string `json:"of" doc:"any post or run of the thread, or the ticket"`
	After string `json:"after,omitempty" doc:"read only what follows this post"`
	Last  int    `json:"last,omitempty" doc:"read only this many from its end, at most 200"`
	Wait  bool   `json:"wait,omitempty" doc:"if nothing follows yet, wait up to 50 seconds for it"`
}

type threadResult struct {
	Title string       `json:"title,omitempty" doc:"of a ticket"`
	Posts []ThreadPost `json:"posts"`
	More  bool         `json:"more" doc:"whether more follow the last of these"`
	URL   string       `json:"url"`

	Earlier int `json:"earlier,omitempty" doc:"with last: how many were passed over"`
}

// ThreadPost is one post of a thread, or one change of a ticket.
type ThreadPost struct {
	Hash    string          `json:"hash"`
	From    string          `json:"from" doc:"who the server received it from; for history, the author that it names"`
	Time    string          `json:"time"`
	Text    string          `json:"text"`
	Party   authority.Party `json:"party" doc:"person, node, run, server or history"`
	Run     string          `json:"run,omitempty" doc:"the run that posted it"`
	ReplyTo string          `json:"reply_to,omitempty" doc:"the post that it answers"`
	Edited  bool            `json:"edited,omitempty" doc:"the text is a later version, from its sender or an admin"`
	Kind    protocol.Kind   `json:"kind,omitempty" doc:"the kind of its message"`
	Re      string          `json:"re,omitempty" doc:"what that message is about"`
	Counts  bool            `json:"counts,omitempty" doc:"whether that message took effect"`

	Question *Question `json:"question,omitempty" doc:"the question that it asks, while that is open"`
}

func thread(ctx context.Context, call *tool.Call, in threadInput) (threadResult, error) {
	r := record.Of(call)
	of, caller, err := readable(ctx, call, in.Of)
	if err != nil {
		return threadResult{}, err
	}
	var after record.Post
	if in.After != "" {
		if after, err = r.Post(ctx, in.After); err != nil {
			return threadResult{}, err
		}
		if after.Place != of.Place {
			return threadResult{}, tool.Errorf(tool.Invalid, "%s is in another thread", protocol.Short(after.Hash))
		}
	}
	var wait time.Duration
	if in.Wait {
		wait = protocol.LongPoll
	}
	limit, most := postsAtATime+1, postsAtATime
	if in.Last < 0 || in.Last > maxLast {
		return threadResult{}, tool.Errorf(tool.Invalid, "last must be from 1 to %d", maxLast)
	} else if in.Last > 0 {
		limit, most = math.MaxInt, in.Last
	}
	posts, err := r.Thread(ctx, of.Place, after.Seq, limit, wait)
	if err != nil {
		return threadResult{}, err
	}
	result := threadResult{Posts: []ThreadPost{}, URL: of.Place.URL(call.URL)}
	if of.Place.Ticket {
		if result.Title, err = r.Repo.TicketTitle(ctx, of.Place.ID); err != nil {
			return result, err
		}
	}
	if in.Last > 0 {
		result.Earlier = max(0, len(posts)-in.Last)
		posts = posts[result.Earlier:]
	}
	result.More = len(posts) > most
	for _, p := range posts[:min(len(posts), most)] {
		text, err := r.Text(ctx, cmp.Or(p.Edit, p.Hash))
		if err != nil {
			return result, err
		}
		question, err := openQuestion(ctx, call, caller, p)
		if err != nil {
			return result, err
		}
		result.Posts = append(result.Posts, ThreadPost{
			Hash: p.Hash, From: p.Sender.Login, Time: p.Time.UTC().Format(time.RFC3339), Text: text, Party: p.Sender.Party,
			Run: p.Sender.Run, ReplyTo: p.ReplyTo, Edited: p.Edit != "", Kind: p.Kind, Re: p.Re, Counts: p.Counts, Question: question,
		})
	}
	return result, nil
}

func (r threadResult) Show(p *tool.Page) {
	if r.Title != "" {
		p.Heading("Ticket: %s", r.Title)
	}
	for _, post := range r.Posts {
		post.show(p)
	}
	if len(r.Posts) == 0 {
		p.Line("Nothing follows.")
	}
	p.Link(r.URL)
	if r.More {
		last := protocol.Short(r.Posts[len(r.Posts)-1].Hash)
		p.Next("ocx thread "+last+" --after "+last, "read on")
	}
}

func (t ThreadPost) show(p *tool.Page) {
	p.Heading("%s  %s  %s", protocol.Short(t.Hash), t.From, t.Time)
	if t.Question != nil {
		t.Question.Show(p)
		return
	}
	words, _, _ := protocol.Read(t.Text)
	p.Text(cmp.Or(words, "("+cmp.Or(string(t.Kind), "empty")+")"))
	if t.Kind != "" && !t.Counts {
		p.Note("This %s took no effect.", t.Kind)
	}
}
