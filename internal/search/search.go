// Package search finds words in a repository's forum, tickets, wiki and check-in comments.
//
// Fossil's full-text index proposes and ranks, and this package decides. That index cannot be shown
// as it is: it holds old versions, text that waits for a moderator, the names of fields and the JSON
// of messages. So each candidate is read as the public sees it now, stripped of its markup, and
// matched again in a scratch index of one row, which also cuts its snippet. A candidate that matches
// only in a message's values or a ticket's columns comes after all that match in their words.
//
// The package keeps nothing. Fossil's index catches up when someone searches, not when someone writes.
package search

import (
	"context"
	"errors"
	"net/url"
	"time"

	"ocx/internal/fossil"
)

// A Kind is a part of a repository that can be searched.
type Kind struct {
	Name   string
	Letter string         // the capability that reading it takes
	Type   fossil.DocType // empty for files, which the full-text index lacks
	page   string         // where Fossil shows one, given its hash or name
}

// IsFiles reports whether the kind is [Docs] or [Code].
func (k Kind) IsFiles() bool { return k.Type == "" }

// The kinds of trunk's files.
const (
	Docs = "docs"
	Code = "code"
)

// Kinds returns every kind.
func Kinds() []Kind {
	return []Kind{
		{"forum", "2", fossil.DocPost, "/forumpost/"},
		{"tickets", "r", fossil.DocTicket, "/tktview/"},
		{"wiki", "j", fossil.DocPage, "/wiki?name="},
		{"checkins", "o", fossil.DocCheckin, "/info/"},
		{Docs, "o", "", "/file?name="},
		{Code, "o", "", "/file?name="},
	}
}

// maxCandidates bounds the work of a search for a word that every message's JSON holds.
const maxCandidates = 2000

// A Request is one search.
type Request struct {
	Text  string
	Kinds []Kind // those that the reader may see
	Limit int
	URL   string // the project's
}

// A Hit is one thing found.
type Hit struct {
	Kind    string `json:"kind" doc:"forum, tickets, wiki, checkins, docs or code"`
	Hash    string `json:"hash,omitempty" doc:"of a post's first version or a check-in; a ticket's id"`
	Name    string `json:"name,omitempty" doc:"of a wiki page; a file's path"`
	Line    int    `json:"line,omitempty" doc:"where in a file the match begins"`
	Title   string `json:"title" doc:"of the thread, ticket or page; a file's path; the first line of a check-in's comment"`
	Snippet string `json:"snippet" doc:"plain text around the match"`
	Time    string `json:"time" doc:"as its author states it; for a file, that of trunk's tip"`
	URL     string `json:"url"`
	By      string `json:"by" doc:"what found it: words, meaning or both"`
}

// What a hit can be found by.
const (
	ByWords   = "words"
	ByMeaning = "meaning"
	ByBoth    = "both"
)

// Find returns the best hits, and whether there may be more. The index is the repository's own.
func Find(ctx context.Context, repo *fossil.Repo, index fossil.SearchIndex, req Request) (hits []Hit, more bool, err error) {
	query, hint := parseQuery(req.Text)
	if query == "" {
		return nil, false, nil
	}
	kinds := map[fossil.DocType]Kind{}
	var types []fossil.DocType
	for _, k := range req.Kinds {
		kinds[k.Type], types = k, append(types, k.Type)
	}
	if err := repo.CatchUpSearch(ctx); err != nil {
		return nil, false, err
	}
	candidates, err := repo.Candidates(ctx, query, hint, types, maxCandidates)
	if len(candidates) == 0 {
		return nil, false, err
	}
	m, err := newMatcher(ctx, index.Tokenizer, query)
	if err != nil {
		return nil, false, err
	}
	defer m.close()

	var lesser []Hit
	seen := map[string]bool{} // A post that was edited in two clones has two newest versions.
	for _, ref := range candidates {
		d, err := repo.Document(ctx, ref)
		if errors.Is(err, fossil.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, false, err
		}
		snippet, how, err := m.match(ctx, textOf(d))
		if err != nil {
			return nil, false, err
		}
		if how == nowhere || how == inDetails && len(lesser) > req.Limit {
			continue
		}
		found, err := repo.Describe(ctx, d)
		if errors.Is(err, fossil.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, false, err
		}
		hit := kinds[ref.Type].Hit(found, snippet, req.URL)
		if seen[hit.URL] {
			continue
		}
		if seen[hit.URL] = true; how == inDetails {
			lesser = append(lesser, hit)
		} else if hits = append(hits, hit); len(hits) > req.Limit {
			break
		}
	}
	hits = append(hits, lesser...)
	return hits[:min(len(hits), req.Limit)], len(hits) > req.Limit || len(candidates) == maxCandidates, nil
}

// Hit returns a thing of this kind as found by its words, in the project at base. A file's Title is its path.
func (k Kind) Hit(s fossil.Stated, snippet, base string) Hit {
	hit := Hit{Kind: k.Name, Hash: s.Hash, Title: firstLine(s.Title), Snippet: shorten(oneLine(snippet)), Time: s.Time.UTC().Format(time.RFC3339), By: ByWords}
	if k.Type == fossil.DocPage || k.IsFiles() {
		hit.Hash, hit.Name = "", s.Title
	}
	hit.URL = base + k.page + url.QueryEscape(hit.Hash+hit.Name)
	return hit
}
