package console

import "ocx/internal/tools/talk"

// Brief returns the first few questions for a voice chat, those that the user has to act on before the rest.
func (l Lists) Brief() any {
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
