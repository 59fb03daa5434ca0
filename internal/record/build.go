package record

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
)

// Review is what a run has to do with check-ins.
type Review struct {
	Checkins []string `json:"checkins,omitempty"` // globs of the branches whose check-ins it is given
	Verdict  bool     `json:"verdict,omitempty"`
	Builds   string   `json:"builds,omitempty"` // the check-in that its verdict is on, once that is settled
}

func reviewOf(s authority.Sender, spec protocol.Run) Review {
	review := Review{Verdict: spec.Process.Verdict}
	if authority.MayReadCheckins(s) == nil {
		review.Checkins = spec.Process.Checkins
	}
	if artifact.IsHash(spec.Checkin) {
		review = review.on(spec.Checkin)
	}
	return review
}

// on settles a build's check-in. The first word holds: a branch moves on, and the workspace does not.
func (r Review) on(checkin string) Review {
	if r.Verdict {
		r.Builds = cmp.Or(r.Builds, checkin)
	}
	return r
}

// ciTag returns the verdict that goes with a, if a is the `ended` of a build that gives one. It
// depends on nothing that changes, so a second push of a adds no second tag.
func (r *Record) ciTag(ctx context.Context, a *artifact.Artifact) ([]Parcel, error) {
	m := messageOf(a)
	if m.Ended == nil || m.Ended.Started == "" || m.Ended.Verdict() == "" {
		return nil, nil
	}
	run, _, err := r.view().run(ctx, m.Re)
	if run.Builds == "" {
		return nil, err
	}
	tag := &artifact.Artifact{Kind: artifact.Control, Date: a.Date, User: a.User, Tags: []artifact.Tag{
		{Op: '+', Name: protocol.TagCI, Target: run.Builds, Value: m.Ended.Verdict()},
		{Op: '+', Name: protocol.TagBuild, Target: run.Builds, Value: run.Hash},
	}}
	return []Parcel{{blobOf(tag), tag}}, nil
}

// buildBehind returns the run for which s may put a ci tag on a check-in, or "". It is the one that
// the artifact names or, if it names none, the newest.
func (v view) buildBehind(ctx context.Context, s authority.Sender, checkin string, a *artifact.Artifact) (string, error) {
	where, key := `WHERE run ->> 'builds' = ? ORDER BY seq DESC`, checkin
	if i := slices.IndexFunc(a.Tags, func(t artifact.Tag) bool { return t.Name == protocol.TagBuild && t.Target == checkin }); i >= 0 {
		where, key = `WHERE hash = ?`, a.Tags[i].Value
	}
	builds, err := v.runs(ctx, where, key)
	for _, run := range builds {
		if authority.GivesCI(s, checkin, authority.Build{Node: run.Node, Checkin: run.Builds, Refused: run.Refusal != ""}) {
			return run.Hash, nil
		}
	}
	return "", err
}

// logEnd returns the end of what a build wrote.
func (r *Record) logEnd(ctx context.Context, build string) (string, error) {
	run, _, err := r.view().run(ctx, build)
	text := fmt.Sprintf("Build %s failed.\n", protocol.Short(build))
	if run.State.Ended == "" {
		return text, err
	}
	words, _, err := r.Message(ctx, run.State.Ended)
	out := protocol.OutputIn(words)
	if out.IsCut() {
		text += fmt.Sprintf("This is the end of its log. To read it from the start: ocx output %s\n", protocol.Short(build))
	}
	return text + clip(out.Stdout+out.Stderr, 2*protocol.MaxAudit), err
}

// grantBuild adds to a grant what depends on whether its check-in is trunk's.
//
// Builds have caches apart from all other runs', and only a build of trunk's own code keeps what it
// writes there. So whatever a trunk build finds in a cache, a trunk build put there.
func (r *Record) grantBuild(ctx context.Context, g *protocol.Grant) error {
	needsTrunk := slices.ContainsFunc(g.Run.Workspace, func(s protocol.Step) bool { return len(s.FromTrunk) > 0 })
	if !needsTrunk && !g.Run.Process.Verdict {
		return nil
	}
	trunks, err := r.isTrunks(ctx, g.Checkin)
	for _, hash := range g.Checkins {
		if trunks && hash != g.Checkin {
			trunks, err = r.isTrunks(ctx, hash)
		}
	}
	if err != nil {
		return err
	}
	if g.Run.Process.Verdict {
		g.CacheKey, g.ThrowawayCaches = "build "+g.CacheKey, !trunks
	}
	if needsTrunk && trunks {
		g.Trunk = g.Checkin
	} else if needsTrunk {
		g.Trunk, err = r.Checkin(ctx, fossil.Trunk)
		g.Code += g.Trunk // It may be newer than the index.
	}
	return err
}

// isTrunks reports whether a check-in is on trunk, and came from someone who may commit there.
// Fossil's word is not enough: a later tag can move any check-in to trunk, and the bytes of a
// committed file can pass for one.
func (r *Record) isTrunks(ctx context.Context, hash string) (bool, error) {
	if branch, err := r.Repo.Branch(ctx, hash); branch != fossil.Trunk {
		return false, err
	}
	if listed, err := r.Repo.Listed(ctx, hash); listed || err != nil {
		return false, err
	}
	j, judged, err := r.Vault.Judgment(ctx, hash)
	if err != nil {
		return false, err
	}
	if !judged {
		arrival, err := r.Repo.Arrival(ctx, hash)
		return err == nil && arrival.Receipt == 0, err // imported
	}
	if j.Sender.Run == "" {
		return j.Sender.Party != "", nil
	}
	globs, err := r.Branches(ctx, j.Sender.Run)
	return err == nil && authority.AmongBranches(globs, fossil.Trunk), err
}
