package runs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"ocx/internal/project"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Patterns lists the project's patterns.
var Patterns = tool.Define(tool.Spec{
	Name: "patterns", Group: group, Needs: "j", Changes: true,
	Doc: "List the project's patterns: the wiki pages run/NAME. Only a version that an admin saved counts.",
}, listPatterns)

type patternsInput struct {
	Install bool   `json:"install,omitempty" doc:"as an admin, save the shipped patterns that are missing or out of date"`
	Adopt   string `json:"adopt,omitempty" doc:"as an admin, make the newest version of this page count"`
}

type patternsResult struct {
	Patterns []patternEntry `json:"patterns"`
	Saved    []string       `json:"saved,omitempty" doc:"the pages that this call saved"`
}

type patternEntry struct {
	Name    string   `json:"name"`
	Version string   `json:"version,omitempty" doc:"the version that counts"`
	Summary string   `json:"summary,omitempty"`
	With    []string `json:"with,omitempty" doc:"the names of its parameters"`
	Problem string   `json:"problem,omitempty"`

	Parameters map[string]protocol.Parameter `json:"parameters,omitempty" doc:"as the pattern defines them"`
}

func listPatterns(ctx context.Context, call *tool.Call, in patternsInput) (result patternsResult, err error) {
	r, sender, err := record.For(ctx, call)
	if err != nil {
		return result, err
	}
	if (in.Install || in.Adopt != "") && !sender.Admin() {
		return result, tool.Errorf(tool.Refused, "only an admin may save patterns")
	}
	if in.Adopt != "" {
		page, err := r.Page(ctx, pageName(in.Adopt))
		if page.Text == "" {
			return result, cmp.Or[error](err, tool.Errorf(tool.NotFound, "there is no page %s", pageName(in.Adopt)))
		}
		version, err := r.NewVersion(ctx, sender, page.Name, page.Text)
		if err == nil {
			_, err = r.Send(ctx, call, sender, "save "+page.Name+" as "+page.Sender.Login+" last wrote it", version)
		}
		if err != nil {
			return result, err
		}
		result.Saved = []string{page.Name}
	}
	if in.Install {
		installed, err := project.Install(ctx, call, r, sender)
		if err != nil {
			return result, err
		}
		result.Saved = append(result.Saved, installed...)
	}
	names, err := r.PageNames(ctx, protocol.PatternPrefix)
	result.Patterns = []patternEntry{}
	for _, name := range names {
		entry, err := describePattern(ctx, r, name)
		if err != nil {
			return result, err
		}
		if entry.Name != "" {
			result.Patterns = append(result.Patterns, entry)
		}
	}
	return result, err
}

// describePattern returns the zero entry for the environment, and for a page that has been deleted.
func describePattern(ctx context.Context, r *record.Record, name string) (patternEntry, error) {
	pattern, ref, err := loadPattern(ctx, r, name, "")
	switch tool.KindOf(err) {
	case tool.NotFound:
		return patternEntry{}, nil
	case tool.Invalid, tool.Refused:
		return patternEntry{Name: name, Problem: err.Error()}, nil
	case tool.Internal:
		return patternEntry{}, err
	}
	summary, _, _ := strings.Cut(pattern.Words, "\n\n")
	entry := patternEntry{Name: name, Version: ref.Version, Summary: strings.Join(strings.Fields(summary), " "), With: slices.Sorted(maps.Keys(pattern.Parameters))}
	entry.Parameters = pattern.Parameters
	latest, err := r.Page(ctx, name)
	if latest.Hash != ref.Version {
		entry.Problem = "a newer version from " + latest.Sender.Login + " does not count"
	}
	return entry, err
}

func (r patternsResult) Show(p *tool.Page) {
	if len(r.Saved) > 0 {
		p.Good("Saved %s.", strings.Join(r.Saved, ", "))
	}
	if len(r.Patterns) == 0 {
		p.Line("This project has no patterns.")
		p.Next("ocx patterns --install", "save the shipped ones")
		return
	}
	var rows [][]string
	for _, e := range r.Patterns {
		sentence, _, _ := strings.Cut(e.Summary, ". ")
		rows = append(rows, []string{e.Name, cmp.Or(e.Problem, strings.TrimSuffix(sentence, "."))})
	}
	p.Table(nil, rows)
	p.Next("ocx create OBJECTIVE --pattern NAME", "send a run")
}
