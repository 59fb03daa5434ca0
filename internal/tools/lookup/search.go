package lookup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/meaning"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/search"
	"ocx/internal/tool"
)

var searchTool = tool.Define(tool.Spec{
	Name: "search", Group: group, Needs: "2rjo",
	Doc: "Find words in the forum, tickets, wiki and check-in comments, best match first. " +
		"With meaning, also find what says it in other words, there and in trunk's docs and code.",
}, find)

const (
	maxQuery    = 4096
	defaultHits = 20
	maxHits     = 200
)

type searchInput struct {
	Text    string `json:"text" text:"true" doc:"words that must all be there; put a phrase in double quotes, and * after the start of a word"`
	In      string `json:"in,omitempty" choices:"forum,tickets,wiki,checkins,docs,code" doc:"look only there; docs and code take meaning"`
	Meaning bool   `json:"meaning,omitempty" doc:"add what is nearest in meaning, if the project has a model for that"`
	Limit   int    `json:"limit,omitempty" doc:"the most hits to give: 20 if left out, and up to 200"`
}

type searchResult struct {
	Hits []search.Hit `json:"hits"`
	More bool         `json:"more" doc:"whether there may be more"`
	Off  []string     `json:"off,omitempty" doc:"what was not searched for words, because the project has switched that off"`
	By   string       `json:"by" doc:"how the search was made: by words, or by both words and meaning"`
	Note string       `json:"note,omitempty" doc:"why meaning was asked for and not used, or what it lacked"`
}

func find(ctx context.Context, call *tool.Call, in searchInput) (result searchResult, err error) {
	if len(in.Text) > maxQuery {
		return result, tool.Errorf(tool.Invalid, "the text is larger than the limit of %s; search for a few of its words", protocol.Size(maxQuery))
	}
	if in.Limit < 0 || in.Limit > maxHits {
		return result, tool.Errorf(tool.Invalid, "limit must be from 1 to %d", maxHits)
	}
	req := search.Request{Text: in.Text, Limit: cmp.Or(in.Limit, defaultHits), URL: call.URL}
	if req.Kinds, err = in.kinds(call.Caller); err != nil {
		return result, err
	}
	result = searchResult{Hits: []search.Hit{}, By: search.ByWords}
	searched, err := result.addWords(ctx, record.Of(call).Repo, req)
	if err != nil {
		return result, err
	}
	if in.Meaning {
		result.addMeaning(ctx, call, req)
	}
	if !searched && result.Off != nil && result.By == search.ByWords {
		return searchResult{}, switchedOff(call, record.Of(call).Repo, result.Off)
	}
	return result, nil
}

// kinds returns those that are asked for and that the caller may read.
func (in searchInput) kinds(caller tool.Caller) (kinds []search.Kind, err error) {
	for _, kind := range search.Kinds() {
		switch readable := caller.Has(kind.Letter); {
		case in.In == kind.Name && !readable:
			return nil, tool.Errorf(tool.Refused, "searching in %s takes Fossil's capability %s", kind.Name, kind.Letter)
		case in.In == kind.Name && kind.IsFiles() && !in.Meaning:
			return nil, tool.Errorf(tool.Invalid, "files are searched only by meaning").WithFix("add --meaning, or use `ocx find` in a checkout")
		case readable && (in.In == "" || in.In == kind.Name):
			kinds = append(kinds, kind)
		}
	}
	return kinds, nil
}

// addWords searches the kinds that the full-text index has, and reports whether there are any.
func (r *searchResult) addWords(ctx context.Context, repo *fossil.Repo, req search.Request) (searched bool, err error) {
	index, err := repo.SearchIndex(ctx)
	var kinds []search.Kind
	for _, kind := range req.Kinds {
		if slices.Contains(index.Types, kind.Type) {
			kinds = append(kinds, kind)
		} else if !kind.IsFiles() {
			r.Off = append(r.Off, kind.Name)
		}
	}
	if req.Kinds = kinds; kinds == nil || err != nil {
		return false, err
	}
	hits, more, err := search.Find(ctx, repo, index, req)
	r.Hits, r.More = append(r.Hits, hits...), more
	return true, err
}

// addMeaning merges in what is near in meaning, or says why it cannot. Only an admin is told the
// details, which hold Ollama's address and the server's paths.
func (r *searchResult) addMeaning(ctx context.Context, call *tool.Call, req search.Request) {
	const wordsOnly = "Only words were searched: "
	if !slices.ContainsFunc(req.Kinds, meaning.Covers) {
		r.Note = wordsOnly + "check-in comments are not indexed by meaning."
		return
	}
	limit := req.Limit
	req.Limit++ // To learn whether there are more.
	hits, behind, err := meaning.Find(ctx, record.Of(call), req)
	switch {
	case errors.Is(err, meaning.ErrNoModel):
		r.Note = wordsOnly + err.Error() + ". An admin can name one with `ocx meaning MODEL`."
	case errors.Is(err, meaning.ErrFilling), err != nil && call.Caller.Has("a"):
		r.Note = wordsOnly + err.Error() + "."
	case errors.Is(err, meaning.ErrOllama):
		r.Note = wordsOnly + meaning.ErrOllama.Error() + "."
	case err != nil:
		r.Note = wordsOnly + "search by meaning has failed. An admin who searches is told why."
	default:
		merged := meaning.Merge(r.Hits, hits)
		r.Hits, r.More, r.By = merged[:min(len(merged), limit)], r.More || len(merged) > limit, search.ByBoth
		if behind {
			r.Note = "The newest changes are not yet indexed by meaning."
		}
	}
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
		title := hit.Title
		if hit.Line > 0 {
			title += ":" + strconv.Itoa(hit.Line)
		}
		if hit.By == search.ByMeaning {
			title += "  (by meaning)"
		}
		p.Heading("%s  %s", strings.TrimSpace(hit.Kind+" "+protocol.Short(hit.Hash)), title)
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
		p.Note("Search by words is switched off for %s.", strings.Join(r.Off, ", "))
	}
	if r.Note != "" {
		p.Note("%s", r.Note)
	}
}
