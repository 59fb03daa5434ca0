package console

import (
	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/tools/talk"
)

// Brief adds the first few runs that are stuck to the questions.
func (r Result) Brief() any {
	brief, stuck := r.brief(), []map[string]string{}
	for _, s := range r.Stuck() {
		if len(stuck) < talk.BriefItems {
			stuck = append(stuck, map[string]string{"run": protocol.Short(s.Run), "objective": s.Objective, "why": tool.Clip(s.Why, talk.BriefText/2)})
		}
	}
	if len(stuck) > 0 {
		brief["stuck"] = stuck
	}
	return brief
}

// Brief returns the first few questions for a voice chat, those that the user has to act on before the rest.
func (l Lists) Brief() any { return l.brief() }

func (l Lists) brief() map[string]any {
	room, more := talk.BriefItems, 0
	first := func(questions []talk.Question) []talk.BriefQuestion {
		brief := []talk.BriefQuestion{}
		for _, q := range questions[:min(len(questions), room)] {
			brief = append(brief, q.Brief())
		}
		room, more = room-len(brief), more+len(questions)-len(brief)
		return brief
	}
	waiting, toConfirm, open := first(l.Waiting), first(l.ToConfirm), first(l.Open)
	return map[string]any{"for": l.For, "waiting": waiting, "to_confirm": toConfirm, "open": open, "more": more}
}
