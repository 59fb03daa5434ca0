package repos

import (
	"context"

	"ocx/internal/gitmirror"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Export brings the git mirror up to date.
var Export = tool.Define(tool.Spec{
	Name: "export", Group: group, Needs: "s", Changes: true,
	Doc: "Bring the project's git mirror up to date, making it if there is none. A fetch does this by itself, and so does ocx serve after each check-in. One export runs at a time.",
}, export)

type exportResult struct {
	Mirror   string `json:"mirror" doc:"the bare git repository, on the server"`
	URL      string `json:"url,omitempty" doc:"where git can fetch it"`
	Awaiting int    `json:"awaiting" doc:"how many check-ins had no commit before"`
	gitmirror.Exported
}

func export(ctx context.Context, call *tool.Call, _ struct{}) (result exportResult, err error) {
	repo := record.Of(call).Repo
	if result.Mirror = gitmirror.Dir(repo); call.URL != "" {
		result.URL = call.URL + protocol.ToolPath + "/git"
	}
	if result.Awaiting, err = gitmirror.Awaiting(ctx, repo); err != nil {
		return result, err
	}
	err = call.Change("export "+gitmirror.Count(result.Awaiting, "check-in")+" to "+result.Mirror, func() error {
		return gitmirror.With(ctx, repo, func(m *gitmirror.Mirror) (err error) {
			result.Exported, err = m.Export(ctx)
			return err
		})
	})
	return result, err
}

func (r exportResult) Show(p *tool.Page) {
	p.Good("Exported %s to %s.", gitmirror.Count(r.Commits, "check-in"), r.Mirror)
	if len(r.Waiting) > 0 {
		p.Bad("Left out for now: %s, from %s on. A file or a parent has not come; push again from the clone that has it.",
			gitmirror.Count(len(r.Waiting), "check-in"), protocol.Short(r.Waiting[0]))
	}
	if r.URL != "" {
		p.Next("git clone "+tool.Quote(r.URL), "get it")
	}
}
