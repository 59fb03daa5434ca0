package web

import (
	"net/http"
	"slices"
	"strings"

	"ocx/internal/tool"
)

// A field is one input of a form.
type field struct {
	Name, Label, Doc, Value string
	Kind                    string // line, text, list, number, check, choice or secret
	Choices                 []string
	Required                bool
}

// toolForm is the page that a tool has by its definition.
type toolForm struct {
	*tool.Tool
	Withheld error
	Fix      string
	Back     string // the page that held the form, if another did
	Fields   []field
	Answer   *tool.Answer
	Blocks   []tool.Block
}

// toolPage shows a tool's form and, if the link gives all that a tool which changes nothing needs, its result.
func (p *page) toolPage(t *tool.Tool, done *receipt) (view, error) {
	withheld := t.Admit(p.Call.Door, p.Call.Caller)
	if tool.KindOf(withheld) == tool.Unauthenticated {
		return view{}, withheld
	}
	if done != nil {
		return p.formOf(t, &tool.Answer{OK: true, Result: shown(done.Blocks)}), nil
	}
	lacking := slices.ContainsFunc(p.fields(t), func(f field) bool { return f.Required && f.Value == "" })
	if withheld != nil || t.Changes && !t.Preview || lacking || takesSecret(t) {
		return p.formOf(t, nil), nil
	}
	in, err := p.inputs(t)
	var answer tool.Answer
	if err != nil {
		answer = tool.Stopped(t.Name, err)
	} else {
		in.DryRun = in.DryRun || t.Changes
		answer = t.Run(p.ctx, p.Call, in)
	}
	if answer.Kind == tool.Invalid && !slices.ContainsFunc(p.fields(t), func(f field) bool { return f.Value != "" }) {
		return p.formOf(t, nil), nil // It needs one input or another, and has not been asked anything yet.
	}
	p.status = answer.Status()
	return p.formOf(t, &answer), nil
}

func takesSecret(t *tool.Tool) bool {
	return slices.ContainsFunc(t.Inputs(), func(in tool.Input) bool { return in.Source == tool.Stdin })
}

// Posts reports whether the form is sent by POST, which keeps a secret out of the URL.
func (f toolForm) Posts() bool { return f.Changes || takesSecret(f.Tool) }

// shown is a result that has been put on a page before.
type shown []tool.Block

func (s shown) Show(p *tool.Page) { p.Blocks = s }

func (p *page) formOf(t *tool.Tool, answer *tool.Answer) view {
	form := toolForm{Tool: t, Withheld: t.Admit(p.Call.Door, p.Call.Caller), Back: p.given.Get("_back"), Fields: p.fields(t), Answer: answer}
	if form.Withheld != nil {
		form.Fix, form.Answer = tool.FixOf(form.Withheld), nil
		p.status = http.StatusForbidden
	} else if answer != nil && answer.OK && (!answer.DryRun || !t.Changes || t.Preview && len(answer.Changes) == 0) {
		form.Blocks = tool.Show(answer.Result).Blocks
	}
	return view{Template: "tool", Title: t.Command(), Section: "list", Data: form}
}

func (p *page) fields(t *tool.Tool) (fields []field) {
	for _, in := range t.Inputs() {
		// A page does not wait for news: it shows it when it comes.
		if in.Source == tool.Hidden || in.Name == "wait" {
			continue
		}
		f := field{Name: inLink(in.Name), Label: strings.ReplaceAll(in.Name, "_", " "), Doc: in.Doc, Choices: in.Choices, Required: in.Required, Kind: "line"}
		for _, name := range slices.Compact([]string{in.Name, f.Name, in.Alias}) {
			f.Value += strings.Join(p.given[name], "\n")
		}
		switch {
		case in.Source == tool.Stdin:
			f.Kind, f.Value = "secret", ""
		case in.Type == tool.Bool:
			f.Kind = "check"
		case in.Type == tool.Strings:
			f.Kind = "list"
		case in.Type == tool.Int:
			f.Kind = "number"
		case in.Text:
			f.Kind = "text"
		case in.Choices != nil:
			f.Kind, f.Choices = "choice", append([]string{""}, in.Choices...)
		}
		fields = append(fields, f)
	}
	return fields
}

func (p *page) tools() view {
	return view{Template: "tools", Title: "Tools", Section: "list", Data: tool.Groups(p.Call.Tools)}
}

// A group is a block of a result or, for fields, all that follow each other.
type group struct {
	Style string
	tool.Block
	Fields []tool.Block
}

var styles = map[tool.Style]string{
	tool.StyleLine: "line", tool.StyleGood: "good", tool.StyleBad: "bad", tool.StyleNote: "muted", tool.StyleHeading: "heading",
	tool.StyleField: "fields", tool.StyleTable: "table", tool.StyleText: "text", tool.StyleLink: "link", tool.StyleNext: "next",
}

func groups(blocks []tool.Block) (all []group) {
	for i, b := range blocks {
		if b.Style != tool.StyleField || i == 0 || blocks[i-1].Style != tool.StyleField {
			all = append(all, group{Style: styles[b.Style], Block: b})
		}
		all[len(all)-1].Fields = append(all[len(all)-1].Fields, b)
	}
	return all
}
