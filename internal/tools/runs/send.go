package runs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/suggest"
	"ocx/internal/tool"
	"ocx/internal/tools/talk"
)

// A dispatch is a valid run, and where to send it.
type dispatch struct {
	spec        protocol.Run
	node, clone string
	title       string // of a new thread; or else:
	place       record.Place
	replyTo     string
}

// sent is the result of sending a run.
type sent struct {
	Run     string  `json:"run" doc:"its hash"`
	URL     string  `json:"url"`
	Node    string  `json:"node"`
	Session bool    `json:"session,omitempty" doc:"whether it hears replies"`
	Manual  bool    `json:"manual,omitempty"`
	Bounds  *Bounds `json:"bounds,omitempty" doc:"of a dry run: what the run could do"`
	talk.Answer
}

func (d dispatch) send(ctx context.Context, call *tool.Call) (sent, error) {
	r, sender, err := record.For(ctx, call)
	if err != nil {
		return sent{}, err
	}
	if d.node, err = chooseNode(ctx, r, d.node); err != nil {
		return sent{}, err
	}
	if d.clone != "" && (len(d.clone) != 40 || strings.Trim(d.clone, "0123456789abcdef") != "") {
		return sent{}, tool.Errorf(tool.Invalid, "a clone's code is 40 hexadecimal digits, as ocx up and ocx daemon print it")
	}
	if err := r.MaySend(ctx, sender, d.node, d.spec); err != nil {
		return sent{}, err
	}
	if _, err := r.Vet(ctx, d.spec); err != nil {
		return sent{}, err
	}
	text := d.spec.Message(d.node, d.clone).Text(d.words())
	post := r.NewThread(sender, d.title, text)
	if d.place.ID != "" {
		post = r.NewReply(sender, d.place, d.replyTo, text)
	}
	hash, err := r.Send(ctx, call, sender, fmt.Sprintf("send %s a run of %s as %s", d.node, d.patternName(), sender.Login), post)
	result := sent{Run: hash, URL: protocol.RunURL(call.URL, hash), Node: d.node, Session: d.spec.Process.Session, Manual: d.spec.Manual}
	if call.DryRun {
		result.Bounds = boundsOf(d.spec, d.spec.Process.User)
	}
	return result, err
}

func (d dispatch) patternName() string {
	if d.spec.Pattern == nil {
		return "its own layers"
	}
	return d.spec.Pattern.Name
}

// words is what people see of a run. The objective is whole in the message, so a long one is cut here.
func (d dispatch) words() string {
	const most = 8 << 10
	objective := d.spec.Objective
	if len(objective) > most {
		objective = objective[:most] + " […]"
	}
	return fmt.Sprintf("A run of %s for %s:\n\n%s", protocol.Inline(d.patternName()), protocol.Inline(d.node), protocol.Quote(objective))
}

func chooseNode(ctx context.Context, r *record.Record, wish string) (string, error) {
	nodes, err := r.Nodes(ctx)
	switch {
	case err != nil:
		return "", err
	case len(nodes) == 0:
		return "", tool.Errorf(tool.Setup, "this project has no node: no login holds the letter N").WithFix("ocx up %s", tool.Quote(r.Repo.Path))
	case wish == "" && len(nodes) > 1:
		return usualNode(ctx, r, nodes)
	case wish == "":
		return nodes[0], nil
	case !slices.Contains(nodes, wish):
		return "", tool.Errorf(tool.NotFound, "%.64q is no node; %s", wish, suggest.Hint(wish, nodes))
	}
	return wish, nil
}

// usualNode returns the one of several nodes that the environment names, so that a new node changes
// nothing for senders until an admin trusts it.
func usualNode(ctx context.Context, r *record.Record, nodes []string) (string, error) {
	environment, _ := r.Environment(ctx) // One that cannot be read names none.
	named := slices.DeleteFunc(environment.Nodes, func(node string) bool { return !slices.Contains(nodes, node) })
	if len(named) != 1 {
		return "", tool.Errorf(tool.Invalid, "this project has several nodes; choose one with --node: %s", strings.Join(nodes, ", "))
	}
	return named[0], nil
}

func (s *sent) wait(ctx context.Context, call *tool.Call, remote tool.Remote, wanted bool) (err error) {
	if wanted {
		call.Progress("Sent run %s. Waiting for %s.", protocol.Short(s.Run), s.Node)
		s.Answer, err = talk.Await(ctx, call, remote, s.Run, []string{s.Run}, s.Session)
	}
	return err
}

func (s sent) Show(p *tool.Page) {
	run := protocol.Short(s.Run)
	waited := s.Tell(p)
	if !waited {
		p.Good("Sent run %s to %s.", run, s.Node)
	}
	p.Link(s.URL)
	switch {
	case s.Ended != nil:
		if !s.Session && s.Ended.KeepsLog(*s.Output) {
			p.Next("ocx logs "+run, "read its whole log")
		}
	case s.Manual && !waited:
		p.Next("ocx run "+run, "start it, on its node")
	case s.Session:
		p.Next("ocx post "+run+" TEXT --wait", "talk to it")
		p.Next("ocx stop "+run, "end it")
	default:
		p.Next("ocx status "+run, "see how it goes")
	}
}
