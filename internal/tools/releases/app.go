package releases

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ocx/internal/apps"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/release"
	"ocx/internal/root"
	"ocx/internal/tool"
)

var appTool = tool.Define(tool.Spec{
	Name: "app", Group: group, Needs: "s", Changes: true,
	Doc: "Say which pattern and which builder make an app's releases. Only such runs can be imported. " +
		"The builder gets the letter y. Once a release is accepted, the app is served at /ext/ocx2-cgi/app/APP.\n\n" +
		"The app named ocx is OCX itself. Its builder can be named only on the server's machine, with -R.",
}, nameApp)

const stagePattern = protocol.PatternPrefix + "stage"

type appInput struct {
	App     string `json:"app" doc:"its name, which is also that of its program"`
	Pattern string `json:"pattern,omitempty" arg:"optional" doc:"the wiki page that builds it; by default the same as before, or run/stage"`
	Builder string `json:"builder,omitempty" arg:"optional" doc:"the node that builds it; by default the same as before, or the project's only node"`
	Scripts bool   `json:"scripts,omitempty" doc:"let its pages run scripts, which can then do all that a visitor may, an admin too"`
}

type appResult struct {
	App string `json:"app"`
	apps.Settings
	URL string `json:"url,omitempty" doc:"where it is served"`
}

func nameApp(ctx context.Context, call *tool.Call, in appInput) (result appResult, err error) {
	r := record.Of(call)
	if in.App == release.OCX {
		if err := admitOCX(call); err != nil {
			return result, err
		}
	}
	app, err := apps.Of(r.Repo, in.App)
	if err != nil && (in.App != release.OCX || !call.DryRun) { // A dry run has noted no root.
		return result, err
	}
	before, _ := app.Settings() // Damaged ones are replaced.
	settings := apps.Settings{Scripts: in.Scripts}
	if settings.Pattern, err = findPattern(ctx, r, cmp.Or(in.Pattern, before.Pattern, stagePattern)); err != nil {
		return result, err
	}
	if settings.Builder, err = findBuilder(ctx, r, cmp.Or(in.Builder, before.Builder)); err != nil {
		return result, err
	}
	builder, err := r.Repo.User(ctx, settings.Builder)
	if err == nil && !builder.Letters.Any("y") {
		err = call.Change("give "+builder.Login+" the letter y", func() error { return r.Repo.SetLetters(ctx, builder.Login, builder.Own+"y") })
	}
	if err != nil {
		return result, err
	}
	what := "take releases of " + in.App + " from runs of " + settings.Pattern + " by " + settings.Builder
	return appResult{in.App, settings, appURL(call, in.App)}, call.Change(what, func() error { return app.Save(settings) })
}

// admitOCX leaves the choice of OCX's builder to the server's own account, since that is what its
// builds will run as. If no root is known to hold them, it will be the caller's.
func admitOCX(call *tool.Call) error {
	r := record.Of(call)
	if call.Root == "" {
		return tool.Errorf(tool.Refused, "the builder of OCX itself can be named only on the server's machine").
			WithFix("there: ocx app ocx -R %s", tool.Quote(r.Repo.Path))
	}
	folder := record.Folder(r.Repo.Path)
	if _, known := release.Serving(folder); known {
		return nil
	}
	return call.Change("keep this server's releases in "+call.Root, func() error { return release.NoteRoot(folder, root.Dir(call.Root)) })
}

func findPattern(ctx context.Context, r *record.Record, name string) (string, error) {
	name = protocol.PatternPrefix + strings.TrimPrefix(name, protocol.PatternPrefix)
	page, err := r.TrustedPage(ctx, name)
	if err == nil && page.Text == "" {
		err = tool.Errorf(tool.NotFound, "no admin has saved a pattern %.80q", name).WithFix("ocx patterns")
	}
	return name, err
}

func findBuilder(ctx context.Context, r *record.Record, wish string) (string, error) {
	nodes, err := r.Nodes(ctx)
	switch {
	case err != nil:
		return "", err
	case wish == "" && len(nodes) == 1:
		return nodes[0], nil
	case len(nodes) == 0:
		return "", tool.Errorf(tool.Setup, "this project has no node to build with: no login holds the letter N")
	case !slices.Contains(nodes, wish):
		return "", tool.Errorf(tool.Invalid, "the builder must be one of the nodes: %s", strings.Join(nodes, ", ")).WithFix("ocx app APP PATTERN BUILDER")
	}
	return wish, nil
}

// appURL returns where an app is served, if it is an app and the call knows the project's address.
func appURL(call *tool.Call, name string) string {
	if name == release.OCX || call.URL == "" {
		return ""
	}
	return call.URL + protocol.ToolPath + "/app/" + name + "/"
}

func (r appResult) Show(p *tool.Page) {
	p.Good("Releases of %s come from runs of %s by %s.", r.App, r.Pattern, r.Builder)
	if r.Scripts {
		p.Note("Its pages may run scripts, with all the rights of whoever visits them.")
	}
	with := ""
	if r.Pattern == stagePattern && r.App != release.OCX {
		with = " --with app=" + r.App
	}
	p.Next("ocx create 'Release "+r.App+"' --pattern "+r.Pattern+with+" --node "+tool.Quote(r.Builder)+" --wait", "build one")
	p.Next("ocx import RUN"+appFlag(r.App), "offer what it built")
}
