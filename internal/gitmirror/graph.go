package gitmirror

import (
	"cmp"
	"context"
	"slices"

	"ocx/internal/fossil"
	"ocx/internal/store"
)

// A pair is a check-in and its commit.
type pair struct {
	Checkin  string `json:"checkin"`
	Commit   string `json:"commit"`
	Imported bool   `json:"imported"` // the check-in came from upstream
}

// A graph is the public history and the map, as they stand while mapLock is held.
type graph struct {
	nodes    map[string]fossil.Node
	order    []string            // oldest first
	pairs    map[string]pair     // by check-in
	checkins map[string][]string // by commit, the first to be paired first
}

func (m *Mirror) load(ctx context.Context) (*graph, error) {
	history, err := m.repo.History(ctx)
	if err != nil {
		return nil, err
	}
	g := &graph{nodes: map[string]fossil.Node{}, pairs: map[string]pair{}, checkins: map[string][]string{}}
	for _, n := range history {
		g.add(n)
	}
	if err := m.resolveUnsure(ctx, g); err != nil {
		return nil, err
	}
	columns := func(p *pair) []any { return []any{&p.Checkin, &p.Commit, &p.Imported} }
	pairs, err := store.Rows(ctx, m.db, columns, `SELECT checkin, git, imported FROM pair ORDER BY rowid`)
	for _, p := range pairs {
		g.pair(p)
	}
	return g, err
}

// resolveUnsure forgets the pairs of an import that ended before Fossil had their check-ins.
func (m *Mirror) resolveUnsure(ctx context.Context, g *graph) error {
	unsure, err := store.Column[string](ctx, m.db, `SELECT checkin FROM pair WHERE unsure`)
	if err != nil || len(unsure) == 0 {
		return err
	}
	lost := slices.DeleteFunc(unsure, func(checkin string) bool { return g.nodes[checkin].Hash != "" })
	if err := m.db.Change(ctx, `DELETE FROM pair WHERE checkin IN (SELECT value FROM json_each(?))`, store.JSON{V: lost}); err != nil {
		return err
	}
	return m.confirm(ctx)
}

// keep writes pairs to the map. An imported one is unsure until confirm is called.
func (m *Mirror) keep(ctx context.Context, pairs []pair) error {
	return m.db.Change(ctx, `INSERT OR IGNORE INTO pair
		SELECT value ->> 'checkin', value ->> 'commit', value ->> 'imported', value ->> 'imported' FROM json_each(?)`,
		store.JSON{V: append([]pair{}, pairs...)})
}

func (m *Mirror) confirm(ctx context.Context) error {
	return m.db.Change(ctx, `UPDATE pair SET unsure = 0 WHERE unsure`)
}

func (g *graph) add(n fossil.Node) {
	g.nodes[n.Hash], g.order = n, append(g.order, n.Hash)
}

func (g *graph) pair(p pair) {
	g.pairs[p.Checkin], g.checkins[p.Commit] = p, append(g.checkins[p.Commit], p.Checkin)
}

// checkinOf returns a commit's check-in: its latest on that branch, else on trunk, else its first.
func (g *graph) checkinOf(commit, branch string) string {
	all := g.checkins[commit]
	for _, wanted := range []string{branch, fossil.Trunk} {
		for _, checkin := range slices.Backward(all) {
			if g.nodes[checkin].Branch == wanted {
				return checkin
			}
		}
	}
	return cmp.Or(all...)
}

// leaves returns, for each branch, its check-ins that count and have no such child on it. The last is its tip.
func (g *graph) leaves(counts func(checkin string) bool) map[string][]string {
	hasChild := map[string]bool{}
	for _, n := range g.nodes {
		for _, parent := range n.Parents {
			if g.nodes[parent].Branch == n.Branch && counts(n.Hash) {
				hasChild[parent] = true
			}
		}
	}
	leaves := map[string][]string{}
	for _, hash := range g.order {
		if branch := g.nodes[hash].Branch; branch != "" && !hasChild[hash] && counts(hash) {
			leaves[branch] = append(leaves[branch], hash)
		}
	}
	return leaves
}

func (g *graph) paired(checkin string) bool { return g.pairs[checkin].Commit != "" }

func every(string) bool { return true }

func last(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return list[len(list)-1]
}
