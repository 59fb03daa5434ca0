package lookup

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"ocx/internal/card"
	"ocx/internal/protocol"
	"ocx/internal/suggest"
	"ocx/internal/tool"
)

var cardTool = tool.Define(tool.Spec{
	Name: "card", Group: group, Needs: "o",
	Doc: "Answer one card: a question that a project keeps on its wiki page card/NAME. " +
		"It is answered across the repository files that you name, or else from the served one.",
}, oneCard)

type cardInput struct {
	Project string `json:"project" doc:"the project that defines the card, by its project-name setting"`
	Name    string `json:"name" doc:"the card's name, after card/"`
	boardInput
}

type cardResult struct {
	Name    string              `json:"name"`
	Title   string              `json:"title"`
	AsOf    string              `json:"as_of" doc:"the newest check-in, forum or ticket event in any of the repositories"`
	Count   int                 `json:"count" doc:"of the items, before they were cut to the card's limit"`
	Say     string              `json:"say"`
	Items   []map[string]string `json:"items" doc:"each with the card's fields, and project"`
	Project string              `json:"project"`
}

func oneCard(ctx context.Context, call *tool.Call, in cardInput) (cardResult, error) {
	b, err := in.open(ctx, call)
	if err != nil {
		return cardResult{}, err
	}
	defer b.close()
	page, err := b.page(ctx, in.Project, in.Name)
	if err != nil {
		return cardResult{}, err
	}
	c, err := page.Read(ctx)
	if err != nil {
		return cardResult{}, tool.Errorf(tool.Invalid, "the page %s of %s is no card: %w", card.Prefix+page.Name, page.Project, err).
			WithFix("mend that wiki page")
	}
	answer, err := b.Answer(ctx, c)
	if err != nil {
		return cardResult{}, err
	}
	asOf, err := b.AsOf(ctx)
	return cardResult{page.Name, c.Title, asOf, answer.Count, answer.Say, answer.Items, page.Project}, err
}

func (b *board) page(ctx context.Context, project, name string) (card.Page, error) {
	if projects := b.Projects(); !slices.Contains(projects, project) {
		return card.Page{}, tool.Errorf(tool.NotFound, "no repository here has the project name %.100q, only %q", project, projects).WithFix("ocx cards")
	}
	pages, err := b.Pages(ctx)
	if err != nil {
		return card.Page{}, err
	}
	var names []string
	for _, p := range pages {
		if p.Project == project && p.Name == name {
			return p, nil
		} else if p.Project == project {
			names = append(names, p.Name)
		}
	}
	hint := ""
	if near := suggest.Nearest(strings.TrimPrefix(name, card.Prefix), names); near != "" {
		hint = "; did you mean " + near + "?"
	}
	return card.Page{}, tool.Errorf(tool.NotFound, "%s has no wiki page %.100q%s", project, card.Prefix+name, hint).WithFix("ocx cards")
}

func (r cardResult) Show(p *tool.Page) {
	p.Heading("%s (%d)", r.Title, r.Count)
	if r.Say != "" {
		p.Text(r.Say)
	}
	if len(r.Items) > 0 {
		header := slices.Sorted(maps.Keys(r.Items[0]))
		rows := make([][]string, len(r.Items))
		for i, item := range r.Items {
			for _, name := range header {
				cell := item[name]
				if name == "hash" {
					cell = protocol.Short(cell)
				}
				rows[i] = append(rows[i], cell)
			}
		}
		p.Table(header, rows)
	}
	p.Note("As of %s.", cmp.Or(r.AsOf, "no event"))
}
