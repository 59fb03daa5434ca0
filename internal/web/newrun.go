package web

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/tools/runs"
)

type newRunView struct {
	Objective string
	Chosen    string
	Patterns  []patternChoice
	Node      *field  // where there is a choice
	More      []field // the other inputs of create
	MoreGiven bool
	Answer    *tool.Answer
	Bounds    *runs.Bounds // of a dry run
}

type patternChoice struct {
	Name, Version, Summary, Problem string
	Parameters                      map[string]protocol.Parameter
	Fields                          []field
}

// parameterField names the field for one parameter of one pattern.
func parameterField(pattern, parameter string) string { return "_with " + pattern + " " + parameter }

func (p *page) newRun(answer *tool.Answer) (view, error) {
	chosen := protocol.PatternPrefix + strings.TrimPrefix(cmp.Or(p.given.Get("pattern"), "shell"), protocol.PatternPrefix)
	v := newRunView{Objective: p.given.Get("objective"), Chosen: chosen, Answer: answer}
	if answer != nil && answer.OK {
		recast(answer.Result, &struct{ Bounds **runs.Bounds }{&v.Bounds})
	}
	if !p.May("patterns") {
		return p.formOf(runs.Create, answer), nil
	}
	if err := p.call("patterns", nil, &struct{ Patterns *[]patternChoice }{&v.Patterns}); err != nil {
		return view{}, err
	}
	v.Patterns = slices.DeleteFunc(v.Patterns, func(c patternChoice) bool { return c.Version == "" })
	for i, c := range v.Patterns {
		v.Patterns[i].Fields, v.Patterns[i].Summary = p.parameters(c), strings.ReplaceAll(c.Summary, "`", "")
	}
	// The chosen one goes first, so that nobody sends a run without having seen its pattern.
	if i := slices.IndexFunc(v.Patterns, func(c patternChoice) bool { return c.Name == chosen }); i > 0 {
		v.Patterns = slices.Concat(v.Patterns[i:i+1], v.Patterns[:i], v.Patterns[i+1:])
	}
	nodes, err := record.Of(p.Call).Nodes(p.ctx) // Also those with no machine yet, as create takes them.
	for _, f := range p.fields(runs.Create) {
		switch f.Name {
		case "objective", "pattern", "with":
		case "login":
			if len(nodes) > 1 {
				v.Node = &field{Name: f.Name, Label: "node", Doc: "the machine, or pool of machines, to run it", Value: f.Value, Kind: "choice", Choices: nodes}
			}
		default:
			v.More, v.MoreGiven = append(v.More, f), v.MoreGiven || f.Value != ""
		}
	}
	return view{Template: "new", Title: "New run", Section: "create", Data: v}, err
}

func (p *page) parameters(c patternChoice) (fields []field) {
	for _, name := range slices.Sorted(maps.Keys(c.Parameters)) {
		parameter := c.Parameters[name]
		f := field{Name: parameterField(c.Name, name), Label: strings.ReplaceAll(name, "_", " "), Doc: parameter.Doc, Kind: "line", Choices: parameter.Names()}
		if f.Choices != nil {
			f.Kind = "choice"
		}
		if parameter.Default != nil {
			f.Value = *parameter.Default
		}
		for _, with := range p.given["with"] {
			if value, ok := strings.CutPrefix(with, name+"="); ok {
				f.Value = value
			}
		}
		if p.given.Has(f.Name) {
			f.Value = p.given.Get(f.Name)
		}
		fields = append(fields, f)
	}
	return fields
}
