package lookup

import (
	"context"
	"strconv"

	"ocx/internal/card"
	"ocx/internal/tool"
)

var cardsTool = tool.Define(tool.Spec{
	Name: "cards", Group: group, Needs: "o",
	Doc: "Answer every card, each with its count and its sentence. " +
		"They are found in, and answered across, the repository files that you name, or else the served one.",
}, allCards)

type cardsResult struct {
	Cards     []cardSummary   `json:"cards" doc:"sorted by project and name"`
	AsOf      string          `json:"as_of" doc:"the newest check-in, forum or ticket event in any of the repositories"`
	Malformed []malformedCard `json:"malformed,omitempty" doc:"the pages under card/ that are no cards"`
}

type cardSummary struct {
	Project string `json:"project"`
	Name    string `json:"name"`
	Title   string `json:"title"`
	Count   int    `json:"count"`
	Say     string `json:"say"`
}

type malformedCard struct {
	Project string `json:"project"`
	Name    string `json:"name"`
	Why     string `json:"why"`
}

func allCards(ctx context.Context, call *tool.Call, in boardInput) (cardsResult, error) {
	result := cardsResult{Cards: []cardSummary{}}
	b, err := in.open(ctx, call)
	if err != nil {
		return result, err
	}
	defer b.close()
	pages, err := b.Pages(ctx)
	if err != nil {
		return result, err
	}
	for _, page := range pages {
		c, err := page.Read(ctx)
		if err != nil {
			result.Malformed = append(result.Malformed, malformedCard{page.Project, page.Name, err.Error()})
			continue
		}
		answer, err := b.Answer(ctx, c)
		if err != nil {
			return result, err
		}
		result.Cards = append(result.Cards, cardSummary{page.Project, page.Name, c.Title, answer.Count, answer.Say})
	}
	result.AsOf, err = b.AsOf(ctx)
	return result, err
}

func (r cardsResult) Show(p *tool.Page) {
	var rows [][]string
	for _, c := range r.Cards {
		rows = append(rows, []string{c.Project, c.Name, c.Title, strconv.Itoa(c.Count), c.Say})
	}
	if rows != nil {
		p.Table([]string{"project", "card", "title", "count", "says"}, rows)
	} else if r.Malformed == nil {
		p.Line("There are no cards. A card is a wiki page named %sNAME.", card.Prefix)
	}
	for _, m := range r.Malformed {
		p.Bad("The page %s of %s is no card: %s", card.Prefix+m.Name, m.Project, m.Why)
	}
}
