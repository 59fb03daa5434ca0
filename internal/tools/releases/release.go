package releases

import (
	"context"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"ocx/internal/release"
	"ocx/internal/tool"
)

var releaseTool = tool.Define(tool.Spec{
	Name: "release", Group: group, Needs: "sN",
	Doc: "Show the server's current, previous and next release, each with its gate and hashes. Or get one file of the current or the previous.",
}, showRelease)

type releaseInput struct {
	Release string `json:"release,omitempty" doc:"with --file: current, previous, or the name of one of them"`
	File    string `json:"file,omitempty" doc:"with --release: release.txt, gate.txt, or a file that release.txt lists"`
	App     string `json:"app,omitempty" doc:"the app; by default OCX itself"`
}

type releaseResult struct {
	App      string           `json:"app"`
	Current  *release.Summary `json:"current,omitempty"`
	Previous *release.Summary `json:"previous,omitempty"`
	Next     *release.Summary `json:"next,omitempty"`
	Content  string           `json:"content,omitempty" doc:"of the file that was asked for, in base64"`
}

func showRelease(_ context.Context, call *tool.Call, in releaseInput) (result releaseResult, err error) {
	if (in.Release == "") != (in.File == "") {
		return result, tool.Errorf(tool.Invalid, "give --release and --file together, or neither")
	}
	app, err := appOf(call, in.App)
	if err != nil {
		return result, err
	}
	state, err := app.Store.State()
	if err != nil {
		return result, err
	}
	if result.App = app.Name; in.File != "" {
		content, err := in.read(app.Store, state)
		result.Content = base64.StdEncoding.EncodeToString(content)
		return result, err
	}
	var errs [3]error
	result.Current, errs[0] = app.Store.Summary(state.Current)
	result.Previous, errs[1] = app.Store.Summary(state.Previous)
	result.Next, errs[2] = app.Store.Summary(state.Next)
	return result, errors.Join(errs[:]...)
}

func (in releaseInput) read(store release.Store, state release.State) ([]byte, error) {
	var name string
	switch in.Release {
	case "current", state.Current:
		name = state.Current
	case "previous", state.Previous:
		name = state.Previous
	}
	summary, err := store.Summary(name)
	if err != nil {
		return nil, err
	}
	if summary == nil {
		return nil, tool.Errorf(tool.NotFound, "%.64q names neither the current release nor the previous", in.Release).WithFix("ocx release")
	}
	listed := slices.ContainsFunc(summary.Files, func(f release.File) bool { return f.Name == in.File })
	if !listed && in.File != release.InventoryFile && in.File != release.GateFile {
		return nil, tool.Errorf(tool.NotFound, "release %s lists no file %.80q", name, in.File).WithFix("ocx release")
	}
	return os.ReadFile(filepath.Join(store.Folder(name), in.File))
}

// Show gives a file's content alone, to be piped to a decoder.
func (r releaseResult) Show(p *tool.Page) {
	if r.Content != "" {
		p.Text(r.Content)
		return
	}
	if r.Current == nil && r.Next == nil {
		p.Line("%s has no release here.", r.App)
	}
	roles := []string{"current", "previous", "next"}
	for i, summary := range []*release.Summary{r.Current, r.Previous, r.Next} {
		if summary == nil {
			continue
		}
		p.Heading("%s: %s", roles[i], summary.Name)
		p.Line("%s", summary.Gate)
		for _, file := range summary.Files {
			p.Line("%s  %s", file.SHA256, file.Name)
		}
	}
}
