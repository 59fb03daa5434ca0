package checkout

import (
	"cmp"
	"context"

	"ocx/internal/checkout"
	"ocx/internal/tool"
)

var readTool = define(tool.Spec{
	Name: "read", Needs: "o",
	Doc: "Read up to 200 lines of a file of the checkout. The answer numbers the first and the last, and says how many the file has. " +
		"Copy what edit is to replace from its text.",
}, read)

type readInput struct {
	Path string `json:"path" doc:"the file, from the checkout's root"`
	From int    `json:"from,omitempty" doc:"the number of the first line to read; without it, 1"`
}

type linesResult struct {
	Path string `json:"path"`
	checkout.Excerpt
}

func read(_ context.Context, _ *tool.Call, c *checkout.Checkout, in readInput) (linesResult, error) {
	lines, err := c.Read(in.Path, cmp.Or(in.From, 1))
	return linesResult{in.Path, lines}, err
}

func (r linesResult) Show(p *tool.Page) {
	if r.Lines == 0 {
		p.Note("%s is empty.", r.Path)
		return
	}
	p.Note("%s, lines %d to %d of %d", r.Path, r.From, r.To, r.Lines)
	p.Text(r.Text)
}
