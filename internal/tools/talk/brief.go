package talk

import (
	"cmp"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// What a voice chat is given: this many items of a list, and characters of a text.
const (
	BriefItems = 8
	BriefText  = 400
)

type briefPost struct {
	Hash     string         `json:"hash"`
	From     string         `json:"from"`
	Time     string         `json:"time"`
	Text     string         `json:"text,omitempty"`
	Question *BriefQuestion `json:"question,omitempty"`
}

func (t ThreadPost) brief() briefPost {
	b := briefPost{Hash: protocol.Short(t.Hash), From: t.From, Time: t.Time}
	if t.Question != nil {
		b.Question = new(t.Question.Brief())
		return b
	}
	words, _, _ := protocol.Read(t.Text)
	b.Text = cmp.Or(tool.Clip(words, BriefText), "("+cmp.Or(string(t.Kind), "empty")+")")
	return b
}

func (r threadResult) Brief() any {
	posts := []briefPost{}
	for _, p := range r.Posts[:min(len(r.Posts), BriefItems)] {
		posts = append(posts, p.brief())
	}
	return map[string]any{"posts": posts, "more": r.More || len(posts) < len(r.Posts), "url": r.URL}
}

func (r postResult) Brief() any {
	b := map[string]any{"post": protocol.Short(r.Post), "heard_by": len(r.GivenTo) - len(r.Obstacles)}
	if len(r.Obstacles) > 0 {
		b["not_delivered_yet"] = r.Obstacles
	}
	switch {
	case r.Warning != "":
		b["warning"] = r.Warning
	case r.Closed:
		b["closed"] = true
	case r.MayConfirm != nil:
		b["may_confirm"] = r.MayConfirm
	}
	if r.Reply != nil {
		b["reply"] = r.Reply.brief()
	}
	if r.Ended != nil {
		b["ended"] = r.Ended.Summary()
	}
	return b
}

// BriefQuestion is as much of a question as it takes to answer it aloud.
type BriefQuestion struct {
	Hash     string   `json:"hash"`
	From     string   `json:"from"`
	For      string   `json:"for"`
	Question string   `json:"question"`
	Options  []string `json:"options,omitempty"`
	Stakes   string   `json:"stakes,omitempty"`
	Decided  bool     `json:"decided,omitempty"`
}

// Brief returns the question for a voice chat.
func (q Question) Brief() BriefQuestion {
	b := BriefQuestion{
		Hash: protocol.Short(q.Hash), From: q.From, For: q.For, Decided: len(q.Decisions) > 0,
		Question: tool.Clip(q.Question, BriefText), Stakes: tool.Clip(q.Stakes, BriefText/2),
	}
	for _, option := range q.Options[:min(len(q.Options), BriefItems)] {
		b.Options = append(b.Options, tool.Clip(option, BriefText/4))
	}
	return b
}
