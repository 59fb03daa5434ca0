package checkout

import (
	"context"

	"ocx/internal/checkout"
	"ocx/internal/record"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

var wikiEditTool = tool.Define(tool.Spec{
	Name: "wiki_edit", Group: group, Needs: "k", Changes: true,
	Doc: "Replace one piece of text in a wiki page, as edit does in a file. The page as it now is must hold old exactly once, " +
		"so nobody's newer change is lost. If old is empty, new goes at the end, and a page that does not exist is made.",
}, wikiEdit)

type wikiEditInput struct {
	Name string `json:"name" doc:"the page's name in the wiki; not a path"`
	replacement
}

func wikiEdit(ctx context.Context, call *tool.Call, in wikiEditInput) (pageResult, error) {
	r, sender, err := record.For(ctx, call)
	if err != nil {
		return pageResult{}, err
	}
	page, err := r.EditPage(ctx, call, sender, in.Name, func(text string) (string, error) {
		if text == "" && in.Old != "" {
			return "", noPage(in.Name)
		}
		text, _, err := checkout.Replace("the page "+in.Name, text, in.Old, in.New)
		return text, err
	})
	return pageResult{in.Name, textfile.Clean(page.Text), page.Hash, page.Sender.Login}, err
}
