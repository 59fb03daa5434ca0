package runs

import (
	"cmp"
	"context"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Create sends a run.
var Create = tool.Define(tool.Spec{
	Name: "create", Group: group, Needs: "aR", Changes: true,
	Doc: "Send a run: an objective, and a pattern that says how to work toward it. All that can be checked is checked before anything is written.",
}, create)

type createInput struct {
	Objective   string   `json:"objective" text:"true" doc:"what the run is for"`
	Pattern     string   `json:"pattern" arg:"flag" doc:"a page such as run/shell, a file or a URL"`
	PatternText string   `json:"pattern_text,omitempty" arg:"hidden"`
	With        []string `json:"with,omitempty" doc:"NAME=VALUE for one of the pattern's parameters"`
	Set         []string `json:"set,omitempty" doc:"PATH=JSON to change a key of the pattern, such as limits.wall=2h"`
	Title       string   `json:"title,omitempty" doc:"the title of the new thread; by default, the start of the objective"`
	To          string   `json:"to,omitempty" doc:"send it as a reply to this post, not as a new thread"`
	Ticket      string   `json:"ticket,omitempty" doc:"send it on this ticket, not as a new thread"`
	Of          string   `json:"of,omitempty" doc:"the check-in or branch to work on"`
	Login       string   `json:"login,omitempty" alias:"node" doc:"the node to run it; by default, the project's only one"`
	Clone       string   `json:"clone,omitempty" doc:"the code of one machine among those signed in as the node"`
	Manual      bool     `json:"manual,omitempty" doc:"do not start until someone uses ocx run on the node"`
	Wait        bool     `json:"wait,omitempty" doc:"wait until it ends or, for a session, first replies"`
}

func (in *createInput) Prepare(ctx context.Context, dir string) (err error) {
	in.Pattern, in.PatternText, err = readPattern(ctx, dir, in.Pattern)
	return err
}

type createResult struct {
	sent
	Unseen string `json:"unseen,omitempty" doc:"a warning about work in the caller's git working copy that the run will not see"`

	WithoutEnvironment bool `json:"without_environment,omitempty" doc:"the run must be isolated, and so was not given the project's environment"`
}

func (r *createResult) Follow(ctx context.Context, call *tool.Call, remote tool.Remote, in createInput) error {
	if in.Of == "" {
		if r.Unseen = unseenWork(ctx, call, remote); r.Unseen != "" {
			call.Progress("%s", r.Unseen)
		}
	}
	if r.WithoutEnvironment {
		call.Progress("The run is isolated, so it does not get the project's environment. To get it, send the pattern unchanged, to a node that %s lists.",
			protocol.EnvironmentPage)
	}
	return r.wait(ctx, call, remote, in.Wait)
}

func create(ctx context.Context, call *tool.Call, in createInput) (createResult, error) {
	r := record.Of(call)
	spec, err := in.spec(ctx, r)
	if err != nil {
		return createResult{}, err
	}
	d := dispatch{spec: spec, node: in.Login, clone: in.Clone}
	if spec.EnvironmentOptional {
		d.spec, err = in.specForSender(ctx, call, spec)
		if err != nil {
			return createResult{}, err
		}
	}
	if err := in.address(ctx, r, &d); err != nil {
		return createResult{}, err
	}
	result, err := d.send(ctx, call)
	return createResult{sent: result, WithoutEnvironment: protocol.Difference(spec.Layers, d.spec.Layers) != ""}, err
}

// specForSender returns full, unless its sender may send only an isolated run. Such a run may have no
// cache, secret, host or program of the environment's, so it is made again without that.
func (in createInput) specForSender(ctx context.Context, call *tool.Call, full protocol.Run) (protocol.Run, error) {
	r, sender, err := record.For(ctx, call)
	if err != nil {
		return full, err
	}
	node, err := chooseNode(ctx, r, in.Login)
	if err != nil {
		return full, err
	}
	trusted, err := r.Trusts(ctx, sender, node, full)
	if err != nil || trusted {
		return full, err
	}
	return in.specIn(ctx, r, func(context.Context) (protocol.Environment, error) { return protocol.Environment{}, nil })
}

// spec makes the body of the run.
func (in createInput) spec(ctx context.Context, r *record.Record) (protocol.Run, error) {
	return in.specIn(ctx, r, r.Environment)
}

// specIn is spec in a given environment.
func (in createInput) specIn(ctx context.Context, r *record.Record, environment func(context.Context) (protocol.Environment, error)) (protocol.Run, error) {
	spec := protocol.Run{Objective: in.Objective, Manual: in.Manual, With: map[string]string{}}
	if strings.TrimSpace(in.Objective) == "" {
		return spec, tool.Errorf(tool.Invalid, "the objective is empty; say what the run is for")
	}
	page, ref, err := patternText(ctx, r, in.Pattern, in.PatternText)
	if err != nil {
		return spec, err
	}
	spec.Pattern = &ref
	for _, with := range in.With {
		name, value, ok := strings.Cut(with, "=")
		if !ok {
			return spec, tool.Errorf(tool.Invalid, "--with %s: write NAME=VALUE", with)
		}
		spec.With[name] = value
	}
	if in.Of != "" {
		if spec.Checkin, err = r.Checkin(ctx, in.Of); err != nil {
			return spec, err
		}
	}
	var environmentErr error
	spec, err = spec.Compose(page, func() (e protocol.Environment, _ error) {
		e, environmentErr = environment(ctx)
		return e, environmentErr
	}, in.Set...)
	if err != nil && environmentErr == nil {
		return spec, tool.Errorf(tool.Invalid, "%s: %w", ref.Name, err)
	}
	return spec, err
}

// address settles where the run is written.
func (in createInput) address(ctx context.Context, r *record.Record, d *dispatch) (err error) {
	switch {
	case in.To != "" && in.Ticket != "", in.Title != "" && in.To+in.Ticket != "":
		return tool.Errorf(tool.Invalid, "give only one of --title, --to and --ticket")
	case in.Title != "":
		d.title, err = record.Line("title", in.Title)
		return err
	case in.To+in.Ticket == "":
		d.title = record.Title(in.Objective)
		return nil
	}
	to, err := r.Post(ctx, cmp.Or(in.To, in.Ticket))
	if err == nil && in.Ticket != "" && !to.Place.Ticket {
		err = tool.Errorf(tool.Invalid, "%s is a forum post, not a ticket; use --to", in.Ticket)
	}
	d.place, d.replyTo = to.Place, to.Hash
	return err
}
