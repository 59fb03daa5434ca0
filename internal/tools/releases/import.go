package releases

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ocx/internal/apps"
	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/release"
	"ocx/internal/tool"
)

var importTool = tool.Define(tool.Spec{
	Name: "import", Group: group, Needs: "s", Changes: true,
	Doc: "Offer as next what a builder's run has shared. The run must be of the pattern and the builder that app named, " +
		"by the server's own receipts. Its gate and hashes are checked, it is smoked, and the shared files are removed.",
}, importRun)

type importInput struct {
	Run string `json:"run" doc:"the run, by its hash or a prefix"`
	App string `json:"app,omitempty" doc:"the app that it built; by default OCX itself"`
}

func importRun(ctx context.Context, call *tool.Call, in importInput) (result offered, err error) {
	r := record.Of(call)
	app, err := appOf(call, in.App)
	if err != nil {
		return result, err
	}
	run, err := r.Run(ctx, in.Run)
	if err != nil {
		return result, err
	}
	spec, err := r.Spec(ctx, run)
	if err != nil {
		return result, err
	}
	if err := checkOrigin(ctx, r, app, run, spec); err != nil {
		return result, err
	}
	name, shared, err := productOf(ctx, r, run, spec)
	if err != nil {
		return result, err
	}
	built, err := release.Gather(name, app.Name, func(file string) ([]byte, error) { return shared.read(ctx, file) })
	if err != nil {
		return result, err
	}
	if err := offer(ctx, call, app.Store, built); err != nil {
		return result, err
	}
	result = offered{App: app.Name, Release: name, Gate: built.Gate, Folder: app.Store.Folder(name), Staged: true}
	return result, call.Change("remove the shared files under "+shared.folder, func() error { return shared.remove(ctx, call.Caller.Login) })
}

// checkOrigin fails unless a run went to the app's builder, and is of its pattern.
func checkOrigin(ctx context.Context, r *record.Record, app apps.App, run record.Run, spec protocol.Run) error {
	settings, err := app.Settings()
	switch short := protocol.Short(run.Hash); {
	case err != nil:
		return err
	case settings.Builder == "":
		return tool.Errorf(tool.NotFound, "no builder has been named for %s", app.Name).WithFix("ocx app %s; for another app, give import --app NAME", app.Name)
	case run.Node != settings.Builder:
		return tool.Errorf(tool.Refused, "run %s went to %.64q, but the builder of %s is %s", short, run.Node, app.Name, settings.Builder)
	case run.Pattern != settings.Pattern:
		return tool.Errorf(tool.Refused, "run %s is of %.80q, but the pattern of %s is %s", short, run.Pattern, app.Name, settings.Pattern)
	}
	// A run only says which pattern it is of. Its layers show whether it is.
	page, err := r.TrustedPage(ctx, settings.Pattern)
	if err != nil {
		return err
	}
	pattern, err := spec.Compose(page.Text, func() (protocol.Environment, error) { return r.Environment(ctx) })
	if err != nil {
		return tool.Errorf(tool.Refused, "run %s does not fit the newest %s: %w", protocol.Short(run.Hash), settings.Pattern, err)
	}
	if key := protocol.Difference(pattern.Layers, spec.Layers); key != "" {
		return tool.Errorf(tool.Refused, "run %s differs from the newest %s in %s", protocol.Short(run.Hash), settings.Pattern, key).
			WithFix("send the pattern again, with no --set")
	}
	return nil
}

// productOf returns the name and the files of the release that a run built. The record holds only such
// a `started` and `ended` as the server received from the run's node.
func productOf(ctx context.Context, r *record.Record, run record.Run, spec protocol.Run) (name string, s shares, err error) {
	short := protocol.Short(run.Hash)
	if run.State.Phase != protocol.Over || run.State.Ended == "" {
		return "", s, tool.Errorf(tool.Conflict, "run %s has not ended", short).WithFix("ocx status %s", short)
	}
	shunned := tool.Errorf(tool.NotFound, "the start or the end of run %s is no longer on the record", short).WithFix("build again")
	_, end, err := r.Message(ctx, run.State.Ended)
	if end.Ended == nil {
		return "", s, cmp.Or[error](err, shunned)
	}
	if !end.Ended.Succeeded() || end.Ended.Started == "" {
		return "", s, tool.Errorf(tool.Refused, "run %s built nothing: %s", short, end.Ended.Summary()).WithFix("ocx status %s", short)
	}
	_, start, err := r.Message(ctx, end.Ended.Started)
	if start.Started == nil {
		return "", s, cmp.Or[error](err, shunned)
	}
	checkin := cmp.Or(start.Started.Values.Checkin, spec.Checkin)
	if checkin == "" {
		return "", s, tool.Errorf(tool.Invalid, "run %s worked on no check-in, and a release is named by one", short).WithFix("send it with --of CHECKIN")
	}
	name, err = release.NameOf(checkin)
	return name, shares{r.Repo, "releases/" + run.Hash + "/", end.Ended.Files}, err
}

// shares are the unversioned files that a run's `ended` lists.
type shares struct {
	repo   *fossil.Repo
	folder string // of those that make its release
	files  []protocol.SharedFile
}

// read returns a file of the release, if it is still as the run left it: any holder of y could replace it.
func (s shares) read(ctx context.Context, file string) ([]byte, error) {
	name := s.folder + file
	i := slices.IndexFunc(s.files, func(f protocol.SharedFile) bool { return f.Name == name })
	if i < 0 {
		return nil, tool.Errorf(tool.Invalid, "the run did not share %s", name)
	}
	switch held, err := s.repo.Unversioned(ctx, name); {
	case err != nil:
		return nil, err
	case held.Hash == "":
		return nil, tool.Errorf(tool.NotFound, "%s has been removed, as it is once a run is imported", name).WithFix("ocx release shows what is on offer")
	case held.Hash != s.files[i].Hash:
		return nil, tool.Errorf(tool.Refused, "%s has been replaced since the run shared it", name).WithFix("build again")
	default:
		return s.repo.UnversionedContent(ctx, held)
	}
}

func (s shares) remove(ctx context.Context, login string) error {
	held, err := s.repo.UnversionedFiles(ctx)
	if err != nil {
		return err
	}
	return s.repo.RemoveUnversioned(ctx, login, slices.DeleteFunc(held, func(f fossil.Unversioned) bool { return !strings.HasPrefix(f.Name, s.folder) }))
}
