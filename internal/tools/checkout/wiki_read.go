package checkout

import (
	"context"

	"ocx/internal/record"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

var wikiReadTool = tool.Define(tool.Spec{
	Name: "wiki_read", Group: group, Needs: "j",
	Doc: "Read a wiki page as the server now has it. Change it with wiki_edit.",
}, wikiRead)

type wikiReadInput struct {
	Name string `json:"name" doc:"the page's name in the wiki"`
}

type pageResult struct {
	Name    string `json:"name"`
	Text    string `json:"text"`
	Version string `json:"version" doc:"the hash of this version"`
	Sender  string `json:"sender" doc:"who the server received it from"`
}

func wikiRead(ctx context.Context, call *tool.Call, in wikiReadInput) (pageResult, error) {
	page, err := record.Of(call).Page(ctx, in.Name)
	if err == nil && page.Text == "" {
		err = noPage(in.Name)
	}
	return pageResult{in.Name, textfile.Clean(page.Text), page.Hash, page.Sender.Login}, err
}

func noPage(name string) error {
	return tool.Errorf(tool.NotFound, "the wiki has no page %.100q", name).WithFix("to make it, use wiki_edit with old empty")
}

func (r pageResult) Show(p *tool.Page) {
	p.Note("%s, version %.10s from %s", r.Name, r.Version, r.Sender)
	p.Text(r.Text)
}
