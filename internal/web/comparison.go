package web

import (
	"cmp"

	"ocx/internal/merge"
	"ocx/internal/tools/runs"
)

type comparisonView struct {
	Thread, Checkin, Objective string
	Runs                       []entrant
}

type entrant struct {
	Run, Pattern, Node, Outcome, Tip, Tests string
	With                                    map[string]string
	Seconds                                 *float64
	Diff                                    *merge.Size
	Tokens                                  *runs.Tokens

	Standing badge
	Reply    string // its last words, in Markdown
	Printed  string
}

func (p *page) comparison() (view, error) {
	var v comparisonView
	if err := p.call("comparison", args{"thread": p.given.Get("thread")}, &v); err != nil {
		return view{}, err
	}
	var t thread
	if err := p.call("thread", args{"of": v.Thread, "last": postsShown}, &t); err != nil {
		return view{}, err
	}
	for i := range v.Runs {
		e := &v.Runs[i]
		head, err := p.head(e.Run, "")
		if err != nil {
			return view{}, err
		}
		v.Objective, e.Standing = head.Objective, standing(head.RunStatus)
		if head.Output != nil {
			e.Printed = cmp.Or(head.Output.Stdout, head.Output.Stderr)
		}
		for _, post := range t.Posts {
			if post.Run == e.Run && post.Kind == "" {
				e.Reply = post.Text
			}
		}
	}
	return view{Template: "comparison", Title: "Comparison", Section: "status", Follows: true, Data: v}, nil
}
