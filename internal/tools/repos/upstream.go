package repos

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/gitmirror"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Upstream shows and follows the git repository that a project came from.
var Upstream = tool.Define(tool.Spec{
	Name: "upstream", Group: group, Needs: "o", Changes: true,
	Doc: "Show how trunk stands to the git repository that the project came from. An admin can bring in what that has gained: now, on a timer, or whenever a webhook says so.",
}, upstream)

type upstreamInput struct {
	Update  bool     `json:"update,omitempty" doc:"bring in what upstream has gained"`
	Every   string   `json:"every,omitempty" doc:"have the server update this often, such as 5m; or off"`
	Webhook string   `json:"webhook,omitempty" choices:"new,off" doc:"new shows a new secret for the webhook, and ends the one before"`
	Commits []string `json:"commits,omitempty" arg:"hidden"`
}

type upstreamResult struct {
	gitmirror.Standing
	Update   *gitmirror.Report      `json:"update,omitempty" doc:"what this call brought in"`
	Diverged []gitmirror.Divergence `json:"diverged,omitempty" doc:"the branches that have moved both here and upstream"`
	Every    string                 `json:"every,omitempty"`
	Tried    time.Time              `json:"tried,omitzero" doc:"when the last update began"`
	Trouble  string                 `json:"trouble,omitempty" doc:"why it failed"`
	Webhook  string                 `json:"webhook,omitempty" doc:"the webhook's URL, if it is on"`
	Secret   string                 `json:"secret,omitempty" doc:"its secret, if that is new"`
	Holding  *gitmirror.Holding     `json:"holding,omitempty" doc:"what create asks about a working copy"`
}

func upstream(ctx context.Context, call *tool.Call, in upstreamInput) (result upstreamResult, err error) {
	r := record.Of(call)
	if state, err := gitmirror.StateOf(ctx, r.Repo); err != nil || state.Upstream == "" {
		return result, cmp.Or[error](err, gitmirror.ErrNoUpstream)
	}
	if (in.Update || in.Every != "" || in.Webhook != "") && !call.Caller.Has("as") {
		return result, tool.Errorf(tool.Refused, "only an admin may update the project, or say when it updates")
	}
	var every time.Duration
	if in.Every != "" && in.Every != "off" {
		if every, err = time.ParseDuration(in.Every); err != nil || every < time.Second {
			return result, tool.Errorf(tool.Invalid, "--every takes a time of at least a second, such as 5m or 1h; or off")
		}
	}
	if in.Update {
		if result.Update, err = update(ctx, call, r, gitmirror.Source{}); err != nil {
			return result, err
		}
	}
	err = gitmirror.With(ctx, r.Repo, func(m *gitmirror.Mirror) error {
		if in.Every != "" || in.Webhook != "" {
			defer r.WakeCode()
			if err := call.Change("set when the project updates", func() error { return in.schedule(ctx, m, every) }); err != nil {
				return err
			}
		}
		return result.read(ctx, call, m, in)
	})
	return result, err
}

func update(ctx context.Context, call *tool.Call, r *record.Record, source gitmirror.Source) (report *gitmirror.Report, err error) {
	err = call.Change("bring in what upstream has gained", func() error {
		done, err := gitmirror.Update(ctx, r, source, call.Progress)
		report = &done
		return err
	})
	return report, err
}

func (in upstreamInput) schedule(ctx context.Context, m *gitmirror.Mirror, every time.Duration) error {
	return m.Change(ctx, func(s *gitmirror.State) {
		if in.Every != "" {
			s.Every = every
		}
		switch in.Webhook {
		case "new":
			s.Webhook = rand.Text()
		case "off":
			s.Webhook = ""
		}
	})
}

func (r *upstreamResult) read(ctx context.Context, call *tool.Call, m *gitmirror.Mirror, in upstreamInput) error {
	state, err := m.State(ctx)
	if err != nil {
		return err
	}
	if r.Standing, err = m.Standing(ctx); err != nil {
		return err
	}
	r.Tried, r.Trouble = state.Tried, state.Trouble
	r.Diverged = slices.DeleteFunc(state.Diverged, func(d gitmirror.Divergence) bool { return d.Branch == fossil.Trunk && r.Behind == 0 })
	if state.Every > 0 {
		r.Every = state.Every.String()
	}
	if state.Webhook != "" {
		r.Webhook = call.URL + protocol.ToolPath + "/git/update"
	}
	if in.Webhook == "new" && !call.DryRun {
		r.Secret = state.WebhookSecret(record.Of(call))
	}
	if len(in.Commits) > 0 {
		holding, err := m.Holds(ctx, r.Commit, in.Commits)
		r.Holding = &holding
		return err
	}
	return nil
}

func (r upstreamResult) Show(p *tool.Page) {
	if r.Update != nil {
		r.Update.Show(p)
	} else {
		for _, d := range r.Diverged {
			d.Show(p)
		}
	}
	p.Field("upstream", r.Upstream)
	p.Field("trunk", r.Branch+": "+gitmirror.Count(r.Ahead, "commit")+" ahead, "+gitmirror.Count(r.Behind, "commit")+" behind")
	p.Field("timer", cmp.Or(r.Every, "off"))
	p.Field("webhook", cmp.Or(r.Webhook, "off"))
	if r.Secret != "" {
		p.Field("secret", r.Secret)
		p.Note("Give both to GitHub, GitLab or Gitea. From elsewhere, or under plain Fossil, POST to the URL with /SECRET at its end.")
	}
	if r.Trouble != "" {
		p.Bad("The last update failed: %s", r.Trouble)
	}
}
