package gitmirror

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
)

// parentPatience is how long a check-in waits for a parent to arrive. Then it is exported without
// that one: old repositories name parents that stayed private somewhere else.
const parentPatience = time.Hour

// Exported says what an export did.
type Exported struct {
	Commits int      `json:"commits" doc:"how many check-ins became commits"`
	Waiting []string `json:"waiting,omitempty" doc:"the check-ins that lack a file or a parent, or cannot be read"`
}

// Export gives each public check-in a commit, and moves the served branches and tags.
func (m *Mirror) Export(ctx context.Context) (done Exported, err error) {
	err = m.locked(ctx, mapLock, func() (err error) {
		done, err = m.export(ctx)
		return err
	})
	return done, err
}

// Awaiting returns how many public check-ins of a repository have no commit. It makes no mirror.
func Awaiting(ctx context.Context, repo *fossil.Repo) (n int, err error) {
	if !Exists(repo) {
		history, err := repo.History(ctx)
		return len(history), err
	}
	err = With(ctx, repo, func(m *Mirror) error {
		return m.locked(ctx, mapLock, func() error {
			g, err := m.load(ctx)
			if err == nil {
				n = len(slices.DeleteFunc(g.order, g.paired))
			}
			return err
		})
	})
	return n, err
}

func (m *Mirror) export(ctx context.Context) (Exported, error) {
	state, stateErr := m.State(ctx)
	stamp, err := m.repo.Stamp(ctx)
	if err := cmp.Or(stateErr, err); err != nil || stamp == state.Exported {
		return Exported{}, err
	}
	if err := m.dropStaleLocks(); err != nil {
		return Exported{}, err
	}
	g, done, err := m.exportAll(ctx)
	if err != nil {
		return done, err
	}
	if err := m.publish(ctx, g, state.Branch); err != nil || len(done.Waiting) > 0 {
		return done, err
	}
	return done, m.Change(ctx, func(s *State) { s.Exported = stamp })
}

// exportAll pairs all check-ins that can be, and moves no ref that is served.
func (m *Mirror) exportAll(ctx context.Context) (*graph, Exported, error) {
	state, stateErr := m.State(ctx)
	g, err := m.load(ctx)
	if err := cmp.Or(stateErr, err); err != nil {
		return nil, Exported{}, err
	}
	x := exporter{graph: g, mirror: m, submodules: state.Submodules, stream: stream{git: m.git}, seen: map[string]bool{}}
	for _, checkin := range g.order {
		if err = x.visit(ctx, checkin); err != nil {
			break
		}
	}
	return g, x.done, cmp.Or(x.flush(ctx), err)
}

// An exporter makes commits of check-ins.
type exporter struct {
	*graph
	mirror     *Mirror
	submodules bool
	stream     stream
	seen       map[string]bool
	done       Exported

	lastCheckin string // most often the next one's parent
	lastFiles   []artifact.File
}

// errWaiting means that a check-in cannot be exported yet.
var errWaiting = errors.New("a part of the check-in has not come")

// nameOf returns how the stream can refer to a check-in's commit, or "" if it has none.
func (x *exporter) nameOf(checkin string) string {
	return cmp.Or(x.pairs[checkin].Commit, x.stream.commits[checkin])
}

// visit exports a check-in after its parents.
func (x *exporter) visit(ctx context.Context, checkin string) error {
	node, public := x.nodes[checkin]
	if !public || x.seen[checkin] || x.paired(checkin) {
		return nil
	}
	x.seen[checkin] = true
	for _, parent := range node.Parents {
		if err := x.visit(ctx, parent); err != nil {
			return err
		}
	}
	err := x.commit(ctx, node)
	if errors.Is(err, errWaiting) || errors.Is(err, fossil.ErrNotFound) {
		x.done.Waiting = append(x.done.Waiting, checkin)
		return nil
	}
	return err
}

func (x *exporter) commit(ctx context.Context, node fossil.Node) error {
	a, err := x.mirror.repo.Manifest(ctx, node.Hash)
	if err != nil {
		return cmp.Or(ctx.Err(), errWaiting) // One that only Fossil can read must not hold up other branches.
	}
	parents, err := x.parents(ctx, node, a.Parents)
	if err != nil {
		return err
	}
	changes, err := x.mergedSubmodules(ctx, parents)
	if err != nil {
		return err
	}
	own, err := x.changes(ctx, cmp.Or(parents...), node.Hash)
	if err != nil {
		return err
	}
	for i, parent := range parents {
		parents[i] = x.nameOf(parent)
	}
	x.done.Commits++
	return x.stream.commit(ctx, node.Hash, a, parents, append(changes, own...))
}

// parents returns those of a check-in's parents whose commits are to be those of its own.
func (x *exporter) parents(ctx context.Context, node fossil.Node, all []string) (kept []string, err error) {
	for _, parent := range all {
		_, public := x.nodes[parent]
		name := x.nameOf(parent)
		switch {
		case public && name == "":
			return nil, errWaiting
		case !public:
			if withheld, err := x.mirror.repo.Withheld(ctx, parent); err != nil || !withheld && time.Since(node.Received) < parentPatience {
				return nil, cmp.Or(err, errWaiting)
			}
		case !slices.ContainsFunc(kept, func(other string) bool { return x.nameOf(other) == name }):
			kept = append(kept, parent)
		}
	}
	return kept, nil
}

// changes sends git the files that differ between two check-ins, and returns the differences, removals first.
func (x *exporter) changes(ctx context.Context, parent, checkin string) (changes []change, err error) {
	before, err := x.files(ctx, parent)
	if err != nil {
		return nil, err
	}
	after, err := x.files(ctx, checkin)
	if err != nil {
		return nil, err
	}
	for _, f := range before {
		if _, kept := find(after, f.Name); !kept {
			changes = append(changes, change{path: f.Name, mode: modeGone})
		}
	}
	for _, f := range after {
		// By default Fossil checks a link out as a plain file, and commits it as one. That is no change.
		if at, had := find(before, f.Name); had && before[at].Hash == f.Hash && (before[at].Perm == f.Perm || before[at].Perm == "l") {
			continue
		}
		c := change{path: f.Name, mode: modeGone}
		withheld, err := x.mirror.repo.Withheld(ctx, f.Hash)
		if err == nil && !withheld {
			c.mode = modeOf(f.Perm)
			c.object, err = x.stream.blob(ctx, x.mirror.repo, f.Hash)
		}
		if err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	return changes, nil
}

func (x *exporter) files(ctx context.Context, checkin string) ([]artifact.File, error) {
	if checkin == "" {
		return nil, nil
	}
	if checkin != x.lastCheckin {
		files, err := x.mirror.repo.Files(ctx, checkin)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), errWaiting)
		}
		x.lastCheckin, x.lastFiles = checkin, forGit(files)
	}
	return x.lastFiles, nil
}

// mergedSubmodules returns what the merged side did to submodules. Fossil knows nothing of them, so
// its merge would undo that.
func (x *exporter) mergedSubmodules(ctx context.Context, parents []string) (changes []change, err error) {
	if !x.submodules || len(parents) < 2 {
		return nil, nil
	}
	if err := x.flush(ctx); err != nil {
		return nil, err
	}
	g := x.mirror.git
	for _, parent := range parents[1:] {
		base, err := g.run(ctx, "", "merge-base", x.nameOf(parents[0]), x.nameOf(parent))
		if isNo(err) {
			continue
		}
		diff, diffErr := g.run(ctx, "", slices.Concat([]string{"diff-tree"}, rawDiff, []string{base, x.nameOf(parent)})...)
		all, readErr := readChanges(bufio.NewReader(strings.NewReader(diff)))
		if err := cmp.Or(err, diffErr, readErr); err != nil {
			return nil, fmt.Errorf("merging submodules: %w", err)
		}
		for _, c := range all {
			if c.mode == modeSubmodule || c.oldMode == modeSubmodule && c.mode == modeGone {
				changes = append(changes, c)
			}
		}
	}
	return changes, nil
}

// flush has git store the commits so far, and enters them in the map.
func (x *exporter) flush(ctx context.Context) error {
	pairs, err := x.stream.finish()
	if err != nil || len(pairs) == 0 {
		return err
	}
	for _, p := range pairs {
		x.pair(p)
	}
	return x.mirror.keep(ctx, pairs)
}
