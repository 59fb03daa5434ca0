package gitmirror

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/merge"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// An importer brings into the repository what refs/upstream has and the map lacks.
type importer struct {
	composer
	mirror *Mirror
	lines  []line
	tags   []tag
	report Report
}

// bringIn runs an importer, and then serves the result. Both locks must be held.
func (m *Mirror) bringIn(ctx context.Context, v *vault.Vault, progress Progress) (Report, error) {
	// The letter lets it take trunk's lock.
	if err := m.repo.AddUser(ctx, importLogin, rand.Text(), "i", "OCX, for what comes from git"); err != nil && !errors.Is(err, fossil.ErrExists) {
		return Report{}, err
	}
	g, _, err := m.exportAll(ctx)
	if err != nil {
		return Report{}, err
	}
	state, err := m.State(ctx)
	if err != nil {
		return Report{}, err
	}
	blobs, err := m.git.start(ctx, nil, "cat-file", "--batch")
	if err != nil {
		return Report{}, err
	}
	im := importer{mirror: m, report: Report{Upstream: state.Upstream}, composer: composer{
		graph: g, repo: m.repo, out: &loader{mirror: m, vault: v}, blobs: blobs, now: time.Now().Truncate(time.Millisecond),
		files: map[string]file{}, trees: map[string][]artifact.File{}, children: map[string]int{}, remarks: remarks{},
	}}
	err = cmp.Or(im.run(ctx, state.Branch, progress), im.out.wait(), blobs.close())
	im.report.Notes = im.remarks.sentences()
	noted := m.Change(context.WithoutCancel(ctx), func(s *State) {
		s.Submodules, s.Exported = s.Submodules || im.remarks[submodule] != nil, ""
	})
	if err := cmp.Or(err, noted); err != nil {
		return Report{}, err
	}
	_, err = m.export(ctx)
	return im.report, err
}

func (im *importer) run(ctx context.Context, trunk string, progress Progress) error {
	if err := im.plan(ctx, trunk); err != nil {
		return err
	}
	ids, branchOf, err := im.news(ctx)
	if err != nil {
		return err
	}
	for _, l := range im.lines {
		if err := im.holdTrunk(ctx, l); err != nil {
			return err
		}
	}
	told := time.Now()
	err = im.mirror.git.eachCommit(ctx, ids, func(c commit) error {
		if im.report.Commits++; time.Since(told) > 2*time.Second {
			told = time.Now()
			progress("Imported %d of %d commits.", im.report.Commits, len(ids))
		}
		return im.compose(ctx, c, branchOf[c.id])
	})
	if err != nil {
		return err
	}
	if err := im.out.flush(ctx); err != nil {
		return err
	}
	leaves := im.leaves(every)
	for _, l := range im.lines {
		if err := im.follow(ctx, l, leaves); err != nil {
			return err
		}
	}
	if err := im.label(ctx, leaves); err != nil {
		return err
	}
	return im.out.flush(ctx)
}

// holdTrunk keeps others from committing to trunk while a line moves it, which would fork it.
func (im *importer) holdTrunk(ctx context.Context, l line) error {
	if l.branch != fossil.Trunk || !l.moves || l.tip == "" {
		return nil
	}
	holder, err := im.repo.LockLeaf(ctx, importLogin, "ocx update", l.tip)
	if err != nil {
		return err
	}
	tip, err := im.repo.Checkin(ctx, fossil.Trunk)
	if err == nil && (holder != "" || tip != l.tip) {
		return tool.Errorf(tool.Conflict, "someone is committing to trunk just now; update again in a minute")
	}
	return err
}

// follow ends a line, once all its commits have check-ins.
func (im *importer) follow(ctx context.Context, l line, leaves map[string][]string) error {
	if err := im.join(ctx, l, leaves[l.branch]); err != nil || l.branch == l.own {
		return err
	}
	own := line{commit: l.commit, branch: l.own, tip: last(leaves[l.own])}
	if own.moves = im.absorbs(ctx, own); !own.moves {
		im.report.Diverged = append(im.report.Diverged, Divergence{Branch: l.own, Aside: l.branch})
		return nil
	}
	if err := im.holdTrunk(ctx, own); err != nil {
		return err
	}
	return im.join(ctx, own, leaves[l.own])
}

// absorbs reports whether upstream has made every change that the branch has, as after a squash or a
// rebase. In any doubt, it has not.
func (im *importer) absorbs(ctx context.Context, l line) bool {
	if !im.paired(l.tip) || im.out.flush(ctx) != nil {
		return false
	}
	theirs := im.checkinOf(l.commit, l.branch)
	files, err := im.repo.Files(ctx, theirs)
	merged, mergeErr := merge.Merge(ctx, im.repo, theirs, l.tip)
	return err == nil && mergeErr == nil && len(merged.Conflicts) == 0 && slices.Equal(forGit(files), forGit(merged.Files))
}

// join makes upstream's tip that of the branch, if importing its commits has not done that already.
func (im *importer) join(ctx context.Context, l line, leaves []string) error {
	if !l.moves {
		return nil
	}
	im.report.Moved = append(im.report.Moved, l.branch)
	target := im.checkinOf(l.commit, l.branch)
	var parents []string
	for _, leaf := range slices.Backward(leaves) {
		if leaf == l.tip || im.pairs[leaf].Imported { // Any other is a fork of the project's own.
			parents = append(parents, leaf)
		}
	}
	if slices.Equal(parents, []string{target}) {
		return nil
	}
	if !slices.Contains(parents, target) {
		parents = append(parents, target)
	}
	if err := im.out.flush(ctx); err != nil { // The target may be another line's join.
		return err
	}
	files, err := im.repo.Files(ctx, target)
	if err != nil {
		return err
	}
	comment := fmt.Sprintf("Move %s to git's commit %.10s.", l.branch, l.commit)
	return im.checkin(ctx, &artifact.Artifact{Comment: comment, User: importLogin, Parents: parents, Files: forGit(files)}, l.commit, l.branch)
}

// label gives check-ins upstream's tags. One with a branch's name is left out: Fossil would confuse the two.
func (im *importer) label(ctx context.Context, branches map[string][]string) error {
	labels, err := im.repo.Labels(ctx)
	if err != nil {
		return err
	}
	bearers := map[string][]string{}
	for _, l := range labels {
		bearers[l.Name] = append(bearers[l.Name], l.Checkin)
	}
	for _, t := range im.tags {
		isRight := func(checkin string) bool { return im.pairs[checkin].Commit == t.commit }
		if branches[t.name] != nil || slices.ContainsFunc(bearers[t.name], isRight) {
			continue
		}
		a := &artifact.Artifact{Kind: artifact.Control, Date: im.now, User: importLogin}
		a.Tags = []artifact.Tag{{Op: '+', Name: "sym-" + t.name, Target: im.checkinOf(t.commit, fossil.Trunk)}}
		for _, old := range bearers[t.name] {
			a.Tags = append(a.Tags, artifact.Tag{Op: '-', Name: "sym-" + t.name, Target: old})
		}
		content := a.Encode()
		if err := im.out.addArtifact(ctx, fossil.Blob{Hash: artifact.Hash(content), Content: content}); err != nil {
			return err
		}
	}
	return nil
}
