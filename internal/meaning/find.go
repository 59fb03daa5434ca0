package meaning

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/search"
	"ocx/internal/store"
)

// The reasons why [Find] cannot search, in words for anyone. What they wrap is for admins.
var (
	ErrNoModel = errors.New("this project has no model for search by meaning")
	ErrFilling = errors.New("the index for search by meaning is still being filled")
	ErrOllama  = errors.New("the project's Ollama is down, or cannot use its model")
)

// queryWait is time enough for Ollama to load a model, and as long as anyone will wait for a search.
const queryWait = 20 * time.Second

// Find returns up to req.Limit items, nearest first, and whether the index has yet to take in the
// newest changes.
func Find(ctx context.Context, r *record.Record, req search.Request) (hits []search.Hit, behind bool, err error) {
	m, err := ModelOf(ctx, r)
	if err != nil {
		return nil, false, err
	}
	defer r.WakeMeaning() // Ollama may be back, and a shunning is no news.
	x, err := openIndex(ctx, r, m.Name)
	if err != nil {
		return nil, false, err
	}
	defer x.db.Close()
	if !x.filled && x.trouble == "" {
		return nil, false, ErrFilling
	}
	if req.Text = strings.TrimSpace(req.Text); req.Text == "" {
		return nil, false, nil
	}
	query, err := x.embedQuery(ctx, m, req.Text)
	if err != nil {
		return nil, false, err
	}
	candidates, err := x.nearest(ctx, query, req.Kinds)
	if err != nil {
		return nil, false, err
	}
	now := corpus{repo: r.Repo}
	for _, c := range candidates {
		if len(hits) == req.Limit {
			break
		}
		hit, err := now.hit(ctx, c.item, c.sum, req.URL)
		if errors.Is(err, fossil.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, false, err
		}
		// A post that was edited in two clones has two newest versions.
		if hit.By = search.ByMeaning; !slices.ContainsFunc(hits, func(h search.Hit) bool { return h.URL == hit.URL }) {
			hits = append(hits, hit)
		}
	}
	receipt, err := r.Repo.LastReceipt(ctx)
	return hits, receipt != x.receipt, err
}

// embedQuery returns a vector that can be compared with those of a filled index.
func (x *index) embedQuery(ctx context.Context, m Model, text string) (vector, error) {
	patient, cancel := context.WithTimeout(ctx, queryWait)
	defer cancel()
	probe, vectors, err := m.embed(patient, []string{text})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrOllama, err)
	}
	if err := x.admit(ctx, probe); err != nil && !errors.Is(err, errEmptied) {
		return nil, err
	} else if err != nil || !x.filled {
		return nil, ErrFilling
	}
	return vectors[0], nil
}

// A candidate is a piece of an item.
type candidate struct {
	item
	sum    string
	cosine float64
}

// compare puts the nearer first.
func (c candidate) compare(d candidate) int {
	return cmp.Or(cmp.Compare(d.cosine, c.cosine), cmp.Compare(c.name, d.name), cmp.Compare(c.sum, d.sum))
}

// nearest ranks the items of those kinds that have anything in common with a query, each by its best piece.
func (x *index) nearest(ctx context.Context, query vector, kinds []search.Kind) ([]candidate, error) {
	names := []string{}
	for _, k := range kinds {
		names = append(names, k.Name)
	}
	rows, err := x.db.QueryContext(ctx, `
		SELECT kind, name, sum, vector FROM vector CROSS JOIN piece USING(sum) CROSS JOIN item ON item.id = piece.item
		WHERE +kind IN (SELECT value FROM json_each(?))`, store.JSON{V: names})
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	best := map[item]candidate{}
	for rows.Next() {
		var c candidate
		var v sql.RawBytes
		if err := rows.Scan(&c.kind, &c.name, &c.sum, &v); err != nil {
			return nil, err
		}
		c.cosine = query.cosine(vector(v))
		if c.cosine > 0 && c.compare(best[c.item]) < 0 {
			best[c.item] = c
		}
	}
	return slices.SortedFunc(maps.Values(best), candidate.compare), rows.Err()
}

// Merge makes one ranking of two, whose scores cannot be compared, by reciprocal rank fusion: a hit
// scores 1/(60+rank) in each. What both found keeps the snippet that shows its words.
func Merge(byWords, byMeaning []search.Hit) []search.Hit {
	merged, scores := []search.Hit{}, map[string]float64{}
	for _, ranking := range [][]search.Hit{byWords, byMeaning} {
		for rank, hit := range ranking {
			i := slices.IndexFunc(merged, func(h search.Hit) bool { return h.URL == hit.URL })
			if i < 0 {
				merged = append(merged, hit)
			} else {
				merged[i].By = search.ByBoth
			}
			scores[hit.URL] += 1 / float64(60+rank+1)
		}
	}
	slices.SortStableFunc(merged, func(a, b search.Hit) int { return cmp.Compare(scores[b.URL], scores[a.URL]) })
	return merged
}
