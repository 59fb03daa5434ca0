package record

import (
	"context"
	"slices"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
)

// trialTag marks the first check-in of a history that exists only to measure models.
const trialTag = "ocx-trial"

// NewTrialStart composes such a check-in. It shares no ancestor with trunk, so nothing built on it can
// be landed, and Fossil's timeline hides it with all that descends from it.
func (r *Record) NewTrialStart(s authority.Sender, branch, comment string, files []artifact.File) *artifact.Artifact {
	return &artifact.Artifact{Kind: artifact.Checkin, Date: r.pusher.now(), User: s.Login, Comment: comment, Files: files, Tags: []artifact.Tag{
		{Op: '*', Name: "branch", Target: "*", Value: branch},
		{Op: '*', Name: "hidden", Target: "*"},
		{Op: '*', Name: "sym-" + branch, Target: "*"},
		{Op: '+', Name: trialTag, Target: "*"},
	}}
}

// isTrial reports whether a check-in is a start that an admin sent, or descends from such starts alone.
// It goes by ancestry and not by name, so no work on the project's own code can pass for one.
func (v view) isTrial(ctx context.Context, c Checkin, a *artifact.Artifact) (bool, error) {
	if c.Branch == fossil.Trunk {
		return false, nil
	}
	if len(a.Parents) == 0 {
		return c.Sender.Admin() && slices.ContainsFunc(a.Tags, func(t artifact.Tag) bool { return t.Name == trialTag }), nil
	}
	for _, hash := range a.Parents {
		if parent, _, err := v.checkin(ctx, hash); !parent.Trial {
			return false, err
		}
	}
	return true, nil
}

// beganOnTrial reports whether the `started` with that hash is of a run on a trial's check-in.
func (v view) beganOnTrial(ctx context.Context, started string) (bool, error) {
	if started == "" {
		return false, nil
	}
	a, err := v.read(ctx, started)
	if a == nil {
		return false, err
	}
	m := messageOf(a).Started
	if m == nil {
		return false, nil
	}
	c, _, err := v.checkin(ctx, m.Values.Checkin)
	return c.Trial, err
}
