package web

import (
	"cmp"

	"ocx/internal/tools/bots"
)

type rosterView struct {
	Bots []bots.BotStatus
	One  bool
}

// roster shows every bot or, if one is named, that bot's page.
func (p *page) roster(bot string) (view, error) {
	var v rosterView
	err := p.call("roster", args{"bot": bot}, &v)
	return view{Template: "roster", Title: cmp.Or(bot, "Bots"), Section: "roster", Follows: true, Data: v}, err
}
