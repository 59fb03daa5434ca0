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

// Post writes a reply, a question or a decision.
var Post = tool.Define(tool.Spec{
	Name: "post", Group: group, Needs: "34wci", Changes: true,
	Doc: "Reply in a thread, or comment on a ticket. Each session there that hears you is given it. With for, it is a question that waits on that user; with decision, the answer to one.",
}, post)

type postInput struct {
	To   string `json:"to" doc:"the post, run or ticket that you answer"`
	Text string `json:"text" text:"true" doc:"what to say, in Markdown"`
	Wait bool   `json:"wait,omitempty" doc:"wait for a session's reply"`

	For        string   `json:"for,omitempty" doc:"ask the text as a question of this user"`
	Options    []string `json:"options,omitempty" doc:"with for: an answer that you offer; put the one you recommend first"`
	Stakes     string   `json:"stakes,omitempty" doc:"with for: what depends on the answer"`
	References []string `json:"references,omitempty" doc:"with for: a link or a hash to look at"`
	Checkin    string   `json:"checkin,omitempty" doc:"with for: a check-in or branch for the user to try"`
	Run        string   `json:"run,omitempty" doc:"with for: your own run, which asks; inside a run, that is the default"`
	Decision   bool     `json:"decision,omitempty" doc:"the text decides the question; from its asker, or whoever sent the run that asked, that closes it"`
	Withdraw   bool     `json:"withdraw,omitempty" doc:"close your question unanswered; the text says why"`
}

// draft composes the post that the input asks for.
func (in postInput) draft(ctx context.Context, r *record.Record, sender authority.Sender, to record.Post) (draft, error) {
	switch decides := in.Decision || in.Withdraw; {
	case in.For != "" && decides:
		return draft{}, tool.Errorf(tool.Invalid, "a post asks (--for) or decides (--decision, --withdraw), not both")
	case in.For != "":
		return in.ask(ctx, r, sender, to)
	case len(in.Options)+len(in.References) > 0 || in.Stakes+in.Checkin+in.Run != "":
		return draft{}, tool.Errorf(tool.Invalid, "--options, --stakes, --references, --checkin and --run belong to a question; say whom it is for with --for USER")
	case decides:
		return in.decide(ctx, r, sender, to)
	}
	return draft{text: in.Text, change: "post a reply to " + protocol.Short(to.Hash)}, nil
}

type postResult struct {
	Post    string   `json:"post" doc:"its hash"`
	URL     string   `json:"url"`
	GivenTo []string `json:"given_to,omitempty" doc:"the sessions that hear it"`

	Obstacles []record.Obstacle `json:"obstacles,omitempty" doc:"why some of those are not given it yet"`

	For        string   `json:"for,omitempty" doc:"of a question: the user that it waits on"`
	Warning    string   `json:"warning,omitempty" doc:"of a question: why that user cannot see it"`
	Closed     bool     `json:"closed,omitempty" doc:"of a decision: it closed the question"`
	MayConfirm []string `json:"may_confirm,omitempty" doc:"of any other decision: who can close the question"`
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
	d, err := in.draft(ctx, r, sender, to)
	if err != nil {
		return postResult{}, err
	}
	hash, err := r.Send(ctx, call, sender, d.change, r.NewReply(sender, to.Place, to.Hash, d.text))
	result := d.result
	result.Post, result.URL = hash, to.Place.URL(call.URL)
	if err != nil || call.DryRun {
		return result, err
	}
	written, err := r.Post(ctx, hash)
	if err != nil {
		return result, err
	}
	receivers, err := r.Receivers(ctx, written)
	if err != nil {
		return result, err
	}
	for _, run := range receivers {
		result.GivenTo = append(result.GivenTo, run.Hash)
	}
	result.Obstacles, err = obstaclesOf(ctx, r, receivers)
	return result, err
}

// obstaclesOf returns why sessions that have a post waiting will not take it up by themselves.
func obstaclesOf(ctx context.Context, r *record.Record, sessions []record.Run) ([]record.Obstacle, error) {
	obstacles, err := r.Stranded(ctx, sessions)
	for _, run := range sessions {
		if run.State.Phase == protocol.Paused {
			obstacles = append(obstacles, record.Obstacle{Run: run.Hash, Why: "is paused", Fix: "ocx resume " + protocol.Short(run.Hash)})
		}
	}
	return obstacles, err
}

func (r *postResult) Follow(ctx context.Context, call *tool.Call, remote tool.Remote, in postInput) (err error) {
	if !in.Wait {
		return nil
	}
	if len(r.GivenTo) == 0 {
		return tool.Errorf(tool.Conflict, "it is posted, but no session there hears you, so there is no reply to wait for").WithFix("ocx status")
	}
	call.Progress("Posted. Waiting for a reply.")
	for _, obstacle := range r.Obstacles {
		call.Progress("%s", obstacle)
	}
	r.Answer, err = Await(ctx, call, remote, r.Post, r.GivenTo, true)
	return err
}

func (r postResult) Show(p *tool.Page) {
	if r.Tell(p) {
		return
	}
	p.Good("Posted %s.", protocol.Short(r.Post))
	switch {
	case r.Warning != "":
		p.Bad("%s.", r.Warning)
	case r.For != "":
		p.Line("The question waits on %s.", r.For)
	case r.Closed:
		p.Line("The question is closed.")
	case r.MayConfirm != nil:
		p.Line("The question stays open until %s confirms the answer.", strings.Join(r.MayConfirm, " or "))
	}
	for _, run := range r.GivenTo {
		if !slices.ContainsFunc(r.Obstacles, func(o record.Obstacle) bool { return o.Run == run }) {
			p.Line("Run %s hears it.", protocol.Short(run))
		}
	}
	for _, obstacle := range r.Obstacles {
		obstacle.Show(p)
	}
	p.Link(r.URL)
}
