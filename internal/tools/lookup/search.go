package lookup

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/search"
	"ocx/internal/tool"
)

var searchTool = tool.Define(tool.Spec{
	Name: "search", Group: group, Needs: "2rjo",
	Doc: "Find words in the forum, tickets, wiki and check-in comments, best match first.",
}, find)

const (
	maxQuery    = 4096
	defaultHits = 20
	maxHits     = 200
)

type searchInput struct {
	Text  string `json:"text" text:"true" doc:"words that must all be there; put a phrase in double quotes, and * after the start of a word"`
	In    string `json:"in,omitempty" choices:"forum,tickets,wiki,checkins" doc:"look only there"`
	Limit int    `json:"limit,omitempty" doc:"the most hits to give: 20 if left out, and up to 200"`
}

type searchResult struct {
	Hits []search.Hit `json:"hits"`
	More bool         `json:"more" doc:"whether there may be more"`
	Off  []string     `json:"off,omitempty" doc:"what was not searched, because the project has switched its search off"`
}

func find(ctx context.Context, call *tool.Call, in searchInput) (result searchResult, err error) {
	if len(in.Text) > maxQuery {
		return result, tool.Errorf(tool.Invalid, "the text is larger than the limit of %s; search for a few of its words", protocol.Size(maxQuery))
	}
	if in.Limit < 0 || in.Limit > maxHits {
		return result, tool.Errorf(tool.Invalid, "limit must be from 1 to %d", maxHits)
	}
	repo := record.Of(call).Repo
	index, err := repo.SearchIndex(ctx)
	if err != nil {
		return result, err
	}
	req := search.Request{Text: in.Text, Limit: cmp.Or(in.Limit, defaultHits), URL: call.URL}
	for _, kind := range search.Kinds() {
		switch readable := call.Caller.Has(kind.Letter); {
		case in.In == kind.Name && !readable:
			return result, tool.Errorf(tool.Refused, "searching in %s takes Fossil's capability %s", kind.Name, kind.Letter)
		case in.In != "" && in.In != kind.Name, !readable:
		case slices.Contains(index.Types, kind.Type):
			req.Kinds = append(req.Kinds, kind)
		default:
			result.Off = append(result.Off, kind.Name)
		}
	}
	if len(req.Kinds) == 0 {
		return result, switchedOff(call, repo, result.Off)
	}
	hits, more, err := search.Find(ctx, repo, index, req)
	result.Hits, result.More = append([]search.Hit{}, hits...), more
	return result, err
}

// switchedOff tells only an admin where the server keeps its file.
func switchedOff(call *tool.Call, repo *fossil.Repo, kinds []string) error {
	file := "REPOSITORY"
	if call.Caller.Has("a") {
		file = tool.Quote(repo.Path)
	}
	return tool.Errorf(tool.Setup, "this project has no search index for %s; an admin can switch it on, on the server", strings.Join(kinds, ", ")).
		WithFix("fossil fts-config index on -R %[1]s && fossil fts-config enable ctwf -R %[1]s", file)
}

func (r searchResult) Show(p *tool.Page) {
	for _, hit := range r.Hits {
		p.Heading("%s  %s", strings.TrimSpace(hit.Kind+" "+protocol.Short(hit.Hash)), hit.Title)
		if hit.Snippet != "" {
			p.Text(hit.Snippet)
		}
		p.Link(hit.URL)
	}
	if len(r.Hits) == 0 {
		p.Line("Nothing was found.")
	}
	if r.More {
		p.Note("There may be more: add words, or raise --limit.")
	}
	if r.Off != nil {
		p.Note("Search is switched off for %s.", strings.Join(r.Off, ", "))
	}
}
