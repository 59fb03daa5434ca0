package checkout

import (
	"context"

	"ocx/internal/checkout"
	"ocx/internal/tool"
)

var editTool = define(tool.Spec{
	Name: "edit", Needs: "i", Changes: true,
	Doc: "Replace one piece of text in a file of the checkout. The file must hold old exactly once. " +
		"If old is empty, new goes at the end, and a file that does not exist is made. The answer shows the changed lines.",
}, edit)

type editInput struct {
	Path string `json:"path" doc:"the file, from the checkout's root"`
	replacement
}

type replacement struct {
	Old string `json:"old" text:"true" doc:"the text to replace, copied exactly as it was read, not as a diff; empty to add at the end"`
	New string `json:"new" text:"true" doc:"the text to put there"`
}

func edit(_ context.Context, call *tool.Call, c *checkout.Checkout, in editInput) (linesResult, error) {
	changed, write, err := c.Edit(in.Path, in.Old, in.New)
	if err != nil {
		return linesResult{}, err
	}
	return linesResult{in.Path, changed}, call.Change("write "+in.Path, write)
}
