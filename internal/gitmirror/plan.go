package gitmirror

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ocx/internal/fossil"
)

// The beginnings of branches' names that an import makes up.
const (
	asidePrefix  = "upstream/" // upstream's side of a branch that has moved here too
	taggedPrefix = "tagged/"   // commits that only a tag leads to
)

// A line is one of upstream's branches, and the project's branch that is to follow it.
type line struct {
	commit string // upstream's tip
	own    string // the project's branch of that name
	branch string // own or, if that has diverged, one beside it
	tip    string // branch's check-in before the import
	moves  bool   // branch lacks the commit
}

// A tag is one of upstream's that leads to a commit.
type tag struct{ name, commit string }

// fossilName returns the project's name for a git branch. Trunk has the default branch, so another
// that git calls trunk makes way.
func fossilName(name, trunk string) string {
	switch {
	case name == trunk:
		return fossil.Trunk
	case isDisplaced(name):
		return "git-" + name
	}
	return name
}

func isDisplaced(name string) bool {
	rest, more := strings.CutPrefix(name, "git-")
	return name == fossil.Trunk || more && isDisplaced(rest)
}

// plan reads upstream's refs, and settles which branch follows each of its own.
func (im *importer) plan(ctx context.Context, trunk string) error {
	rows, err := im.mirror.git.rows(ctx, "for-each-ref", "--format=%(refname) %(objecttype) %(objectname) %(*objecttype) %(*objectname)", upstreamHeads, upstreamTags)
	if err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, row := range rows {
		kind, commit := row[len(row)-2], row[len(row)-1]
		if name, ok := strings.CutPrefix(row[0], upstreamHeads); ok {
			own := fossilName(name, trunk)
			im.lines, taken[own] = append(im.lines, line{commit: commit, own: own}), true
		} else if kind == "commit" {
			im.tags = append(im.tags, tag{strings.TrimPrefix(row[0], upstreamTags), commit})
		}
	}
	leaves := im.leaves(every)
	for i := range im.lines {
		l := &im.lines[i]
		for l.branch = l.own; ; l.branch = asidePrefix + l.branch {
			if l.branch != l.own && taken[l.branch] {
				continue
			}
			l.tip = last(leaves[l.branch])
			if fits, err := im.weigh(ctx, l); err != nil {
				return err
			} else if fits {
				break
			}
		}
		taken[l.branch] = true
	}
	return nil
}

// weigh reports whether a line's branch has upstream's tip, or can move to it and lose no work of its own.
func (im *importer) weigh(ctx context.Context, l *line) (fits bool, err error) {
	at, g := im.pairs[l.tip], im.mirror.git
	switch {
	case at.Commit == l.commit:
		return true, nil
	case l.tip == "", at.Imported:
		l.moves = true
		return true, nil
	case at.Commit == "": // Its push is still coming in.
		return false, nil
	}
	if ahead, err := g.descends(ctx, at.Commit, l.commit); ahead || err != nil {
		return true, err
	}
	if l.moves, err = g.descends(ctx, l.commit, at.Commit); l.moves || err != nil || len(im.nodes[l.tip].Parents) > 0 {
		return l.moves, err
	}
	files, err := im.repo.Files(ctx, l.tip)
	l.moves = len(files) == 0 // A new project's first check-in.
	return l.moves, err
}

// news returns upstream's commits that have no check-in, parents first, and the one branch that
// Fossil needs each to have.
func (im *importer) news(ctx context.Context) (ids []string, branchOf map[string]string, err error) {
	history, err := im.mirror.git.rows(ctx, "rev-list", "--topo-order", "--reverse", "--parents", "--glob="+upstreamHeads, "--glob="+upstreamTags, "--")
	parents := map[string][]string{}
	for _, row := range history {
		if im.checkins[row[0]] == nil {
			ids, parents[row[0]] = append(ids, row[0]), row[1:]
			im.children[cmp.Or(row[1:]...)]++
		}
	}
	branchOf = map[string]string{}
	claim := func(id, branch string) {
		for ; parents[id] != nil && branchOf[id] == ""; id = cmp.Or(parents[id]...) {
			branchOf[id] = branch
		}
	}
	branchAt, tagAt := map[string]string{}, map[string]string{}
	for _, l := range slices.Backward(im.lines) {
		if branchAt[l.commit] = l.branch; l.own == fossil.Trunk {
			claim(l.commit, l.branch)
		}
	}
	for _, t := range slices.Backward(im.tags) {
		tagAt[t.commit] = t.name
	}
	// Parents first, so that a branch keeps its commits from one that was started on it.
	for _, id := range ids {
		if branch, ok := branchAt[id]; ok {
			claim(id, branch)
		}
	}
	// The rest was merged from a branch that is gone, or has only a tag. Branches claim first.
	for _, tagged := range []bool{false, true} {
		for _, id := range slices.Backward(ids) {
			if tagged {
				claim(id, taggedPrefix+cmp.Or(tagAt[id], id))
			}
			for _, parent := range parents[id] {
				if branchOf[id] != "" {
					claim(parent, branchOf[id])
				}
			}
		}
	}
	return ids, branchOf, err
}
