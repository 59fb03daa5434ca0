package checkout

import (
	"context"

	"ocx/internal/checkout"
	"ocx/internal/tool"
)

var findTool = define(tool.Spec{
	Name: "find", Needs: "o",
	Doc: "Find the lines of the checkout's files that hold a text. The match is exact, case included, and ignored files are left out. " +
		"Then read the file from a little before the line.",
}, find)

type findInput struct {
	Text string `json:"text" doc:"the text, as the file has it; not a pattern"`
	Path string `json:"path,omitempty" doc:"a file or folder to search, from the checkout's root; without it, all"`
}

type findResult checkout.Found

func find(ctx context.Context, _ *tool.Call, c *checkout.Checkout, in findInput) (findResult, error) {
	found, err := c.Find(ctx, in.Text, in.Path)
	return findResult(found), err
}

func (r findResult) Show(p *tool.Page) {
	for _, hit := range r.Hits {
		p.Line("%s:%d: %s", hit.Path, hit.Line, hit.Text)
	}
	if r.Total == 0 {
		p.Line("No line holds that text.")
	} else if r.Total > len(r.Hits) {
		p.Note("These are the first %d of %d. Give more of the text, or --path.", len(r.Hits), r.Total)
	}
	if r.Skipped > 0 {
		p.Note("Files not searched, being no plain text: %d.", r.Skipped)
	}
}
