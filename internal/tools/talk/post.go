package talk

import (
	"context"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Post writes a reply.
var Post = tool.Define(tool.Spec{
	Name: "post", Group: group, Needs: "34wci", Changes: true,
	Doc: "Reply in a thread, or comment on a ticket. Each session there that hears you is given it.",
}, post)

type postInput struct {
	To   string `json:"to" doc:"the post, run or ticket that you answer"`
	Text string `json:"text" text:"true" doc:"what to say, in Markdown"`
	Wait bool   `json:"wait,omitempty" doc:"wait for a session's reply"`
}

type postResult struct {
	Post    string   `json:"post" doc:"its hash"`
	URL     string   `json:"url"`
	GivenTo []string `json:"given_to,omitempty" doc:"the sessions that hear it"`
	Answer
}

func post(ctx context.Context, call *tool.Call, in postInput) (postResult, error) {
	r := record.Of(call)
	to, sender, err := readable(ctx, call, in.To)
	if err != nil {
		return postResult{}, err
	}
	if strings.TrimSpace(in.Text) == "" {
		return postResult{}, tool.Errorf(tool.Invalid, "the text is empty")
	}
	if err := plain(in.Text); err != nil {
		return postResult{}, err
	}
	hash, err := r.Send(ctx, call, sender, "post a reply to "+protocol.Short(to.Hash), r.NewReply(sender, to.Place, to.Hash, in.Text))
	result := postResult{Post: hash, URL: to.Place.URL(call.URL)}
	if err != nil || call.DryRun {
		return result, err
	}
	written, err := r.Post(ctx, hash)
	if err != nil {
		return result, err
	}
	receivers, err := r.Receivers(ctx, written)
	for _, run := range receivers {
		result.GivenTo = append(result.GivenTo, run.Hash)
	}
	return result, err
}

func (r *postResult) Follow(ctx context.Context, call *tool.Call, remote tool.Remote, in postInput) (err error) {
	if !in.Wait {
		return nil
	}
	if len(r.GivenTo) == 0 {
		return tool.Errorf(tool.Conflict, "it is posted, but no session there hears you, so there is no reply to wait for").WithFix("ocx status")
	}
	call.Progress("Posted. Waiting for a reply.")
	r.Answer, err = Await(ctx, call, remote, r.Post, r.GivenTo, true)
	return err
}

func (r postResult) Show(p *tool.Page) {
	if r.Answer.Tell(p) {
		return
	}
	p.Good("Posted %s.", protocol.Short(r.Post))
	for _, run := range r.GivenTo {
		p.Line("Run %s hears it.", protocol.Short(run))
	}
	p.Link(r.URL)
}
