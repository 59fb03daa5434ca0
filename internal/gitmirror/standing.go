package gitmirror

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"ocx/internal/fossil/artifact"
	"ocx/internal/tool"
)

// Standing says how trunk stands to upstream, as that was last seen.
type Standing struct {
	Upstream string `json:"upstream"`
	Branch   string `json:"branch" doc:"the git name of trunk"`
	Commit   string `json:"commit" doc:"trunk's tip, in git"`
	Ahead    int    `json:"ahead" doc:"the commits that trunk has and upstream lacks"`
	Behind   int    `json:"behind" doc:"the commits that upstream has and trunk lacks"`
}

// Standing exports what is new, and compares trunk with upstream.
func (m *Mirror) Standing(ctx context.Context) (s Standing, err error) {
	_, exportErr := m.Export(ctx)
	state, err := m.State(ctx)
	if err := cmp.Or(exportErr, err); err != nil {
		return s, err
	}
	s = Standing{Upstream: state.Upstream, Branch: state.Branch}
	if s.Commit, err = m.git.run(ctx, "", "rev-parse", "--verify", heads+s.Branch); err != nil {
		return s, err
	}
	ours, theirs := s.Commit, upstreamHeads+s.Branch
	if s.Ahead, err = m.count(ctx, ours, theirs); err != nil {
		return s, err
	}
	s.Behind, err = m.count(ctx, theirs, ours)
	return s, err
}

// count returns how many commits one has that the other lacks. A ref that is not there has none.
func (m *Mirror) count(ctx context.Context, one, other string) (int, error) {
	out, err := m.git.run(ctx, "", "rev-list", "--count", "--ignore-missing", one, "^"+other, "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}

// Holding is what the project has of the recent commits in someone's working copy.
type Holding struct {
	Related bool `json:"related" doc:"the mirror has one of them"`
	Lacking int  `json:"lacking" doc:"how many of them trunk lacks"`
}

// Holds says which of some commits the history of another holds.
func (m *Mirror) Holds(ctx context.Context, tip string, commits []string) (h Holding, err error) {
	if len(commits) > recentCommits || slices.ContainsFunc(commits, func(c string) bool { return !artifact.IsHash(c) }) {
		return h, tool.Errorf(tool.Invalid, "give at most %d commits, each by its whole hash", recentCommits)
	}
	out, err := m.git.run(ctx, strings.Join(commits, "\n")+"\n", "cat-file", "--batch-check=%(objecttype)")
	if err != nil {
		return h, err
	}
	var known []string
	for i, kind := range strings.Split(out, "\n") {
		if kind == "commit" {
			known = append(known, commits[i])
		}
	}
	outside, err := m.git.run(ctx, strings.Join(append(known, "^"+tip), "\n")+"\n", "rev-list", "--stdin")
	for _, c := range commits {
		if !slices.Contains(known, c) || strings.Contains(outside, c) {
			h.Lacking++
		}
	}
	h.Related = len(known) > 0
	return h, err
}
