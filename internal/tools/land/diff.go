package land

import (
	"context"
	"fmt"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"ocx/internal/merge"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Diff shows a run's work.
var Diff = tool.Define(tool.Spec{
	Name: "diff", Group: group, Needs: "o",
	Doc: "Show what a run has changed since it left trunk, with the verdicts on each of its check-ins. A branch or a check-in may stand for the run.",
}, diff)

// The bytes of changed lines that a diff gives: to be read, and to be saved.
const (
	roomToRead = 1 << 20
	roomToSave = 32 << 20
)

type diffInput struct {
	Run    string   `json:"run" doc:"the run; or a branch or a check-in"`
	Path   []string `json:"path,omitempty" doc:"only this file or folder, from the project's root"`
	Stat   bool     `json:"stat,omitempty" doc:"count each file's lines, and do not show them"`
	Output string   `json:"output,omitempty" doc:"at a command line: save the patch in this file, byte for byte"`
}

type diffResult struct {
	review
	merge.Difference
	Base    string                `json:"base,omitempty" doc:"the check-in that the tip is compared with"`
	Landing string                `json:"landing,omitempty" doc:"the check-in that brought it into trunk, if one has"`
	Gaps    []gap                 `json:"gaps,omitempty" doc:"the verdicts that it needs before it can land"`
	Patch   string                `json:"patch,omitempty" doc:"for patch -p1: all files but those whose hunks are omitted"`
	Exact   []byte                `json:"exact,omitempty" doc:"with output: the patch, which need not be UTF-8"`
	Saved   string                `json:"saved,omitempty" doc:"with output: the file that now holds it"`
	Stat    bool                  `json:"stat,omitempty"`
	Shared  []protocol.SharedFile `json:"shared,omitempty" doc:"the files that the run shared"`
	Name    string                `json:"name" doc:"how a command names this work"`
}

func diff(ctx context.Context, call *tool.Call, in diffInput) (diffResult, error) {
	if in.Stat && in.Output != "" {
		return diffResult{}, tool.Errorf(tool.Invalid, "give only one of --stat and --output")
	}
	r, caller, err := record.For(ctx, call)
	if err != nil {
		return diffResult{}, err
	}
	w, err := find(ctx, r, caller, in.Run)
	if err != nil {
		return diffResult{}, err
	}
	result := diffResult{Name: w.name, Landing: w.Landing, Stat: in.Stat}
	if result.Shared, err = Shared(ctx, r, w.Run); err != nil || w.Tip == "" {
		result.review, result.Files = review{Run: w.Run.Hash, Checkins: []checkin{}}, []merge.File{}
		return result, err
	}
	brought, err := w.checkins(ctx, r)
	if err != nil {
		return result, err
	}
	if result.review, err = w.review(ctx, r, brought); err != nil {
		return result, err
	}
	if w.Landing == "" {
		result.Gaps = w.gaps(brought)
	}
	opts := merge.Options{Paths: in.Path, Room: roomToRead}
	if in.Stat {
		opts.Room = 0
	} else if in.Output != "" {
		opts.Room = roomToSave
	}
	if result.Difference, result.Base, err = w.Diff(ctx, r, opts); err != nil {
		return result, err
	}
	result.makePatch(in)
	return result, nil
}

// makePatch gives the lines in the form that was asked for.
func (r *diffResult) makePatch(in diffInput) {
	switch {
	case in.Stat:
		for i, f := range r.Files {
			if f.Omitted == merge.Cut {
				r.Files[i].Omitted = ""
			}
		}
	case in.Output != "":
		r.Exact = []byte(r.Difference.Patch())
		for i := range r.Files {
			r.Files[i].Hunks = nil
		}
	default:
		r.Patch = r.Difference.Patch()
	}
}

// Follow saves the patch. Only the command line does, where the file is the caller's own choice.
func (r *diffResult) Follow(_ context.Context, call *tool.Call, _ tool.Remote, in diffInput) error {
	if in.Output == "" || r.Tip == "" || call.Door != tool.DoorCLI {
		return nil
	}
	if err := os.WriteFile(in.Output, r.Exact, 0o666); err != nil {
		return tool.Errorf(tool.Invalid, "cannot save the patch: %w", err)
	}
	r.Exact, r.Saved = nil, in.Output
	return nil
}

func (r diffResult) Show(p *tool.Page) {
	if r.Tip == "" {
		p.Line("Run %s has committed nothing.", r.Name)
	} else {
		r.show(p)
		r.showFiles(p)
	}
	for _, f := range r.Shared {
		p.Next(fetchCommand(f), "fetch what it shared")
	}
	for _, g := range r.Gaps {
		p.Next(g.Fix, g.Why)
	}
	if r.Landing != "" {
		p.Good("It is on trunk, since %s.", protocol.Short(r.Landing))
	} else if r.Tip != "" && len(r.Gaps) == 0 {
		p.Next("ocx land "+protocol.Short(r.Tip), "merge exactly this into trunk")
	}
}

func (r diffResult) showFiles(p *tool.Page) {
	p.Heading("%s, since %s", r.Size, protocol.Short(r.Base))
	var rows [][]string
	omitted := 0
	for _, f := range r.Files {
		if f.Omitted != "" {
			omitted++
		}
		rows = append(rows, fileRow(f))
	}
	p.Table(nil, rows)
	if unlisted := r.Size.Files - len(r.Files); unlisted > 0 {
		p.Bad("%d more files are neither listed nor counted; narrow it with --path.", unlisted)
	}
	if r.Patch != "" {
		p.Heading("The patch")
		p.Text(r.Patch)
	}
	if r.Saved != "" {
		p.Good("Saved the patch in %s.", r.Saved)
	}
	if omitted > 0 && !r.Stat {
		p.Bad("The patch leaves out %d of the files, as marked above. For one that is cut or not read, use --path.", omitted)
	}
	if strings.ContainsFunc(r.Patch, isSpelledOut) {
		p.Next("ocx diff "+r.Name+" --output FILE", "save it exactly: a terminal is not given all of its characters")
	}
}

// isSpelledOut reports whether a door changes a character before it shows it.
func isSpelledOut(c rune) bool {
	return c == utf8.RuneError || c != '\n' && c != '\t' && unicode.In(c, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func fileRow(f merge.File) []string {
	var lines string
	if f.Added+f.Removed > 0 {
		lines = fmt.Sprintf("+%d -%d", f.Added, f.Removed)
	}
	var remarks []string
	if f.OldPath != "" {
		remarks = append(remarks, "was "+f.OldPath)
	}
	if f.Mode != "" && f.Mode != f.OldMode && (f.OldMode != "" || f.Mode != merge.Plain) {
		remarks = append(remarks, "now a "+string(f.Mode))
	}
	if f.Omitted != "" {
		remarks = append(remarks, "("+string(f.Omitted)+")")
	}
	return []string{string(f.Status), f.Path, lines, strings.Join(remarks, ", ")}
}

func fetchCommand(f protocol.SharedFile) string {
	return "ocx unversioned-get " + tool.Quote(f.Name) + " | base64 -d"
}
