package record

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/tool"
)

// Landed begins the note that a run's work is on trunk. The run's full hash follows.
const Landed = "Landed run "

// isLandingNote reports whether a post is that note. It asks nothing of an agent, so it is no delivery.
func isLandingNote(p Post, a *artifact.Artifact) bool {
	return p.ReplyTo != "" && strings.HasPrefix(textOf(a), Landed+p.ReplyTo+" ")
}

// A Landing is a merge into trunk that the write door has checked.
type Landing struct {
	sender  authority.Sender
	checkin *artifact.Artifact
	files   []Parcel
}

// CheckLanding is the write door for a check-in whose first parent is trunk's tip, and for the new
// files that it lists. It gives the check-in its author and date, and changes nothing.
func (r *Record) CheckLanding(ctx context.Context, s authority.Sender, checkin *artifact.Artifact, files []fossil.Blob) (Landing, error) {
	parent, err := r.Repo.Manifest(ctx, checkin.Parents[0])
	if err != nil {
		return Landing{}, err
	}
	// To Fossil, trunk is the check-in on it with the latest date.
	if checkin.User, checkin.Date = s.Login, r.pusher.now(); !checkin.Date.After(parent.Date) {
		checkin.Date = parent.Date.Add(time.Millisecond)
	}
	if _, err := r.Check(ctx, s, checkin); err != nil {
		return Landing{}, err
	}
	door, err := r.WriteDoor(ctx, s)
	if err != nil {
		return Landing{}, err
	}
	l := Landing{sender: s, checkin: checkin, files: make([]Parcel, len(files))}
	for i, f := range files {
		if l.files[i], err = door.Check(ctx, f); err != nil {
			return Landing{}, err
		}
	}
	return l, nil
}

// Land writes a landing and returns its hash. If trunk has moved on, it returns "" and leaves trunk alone.
//
// Two things keep trunk from forking. Fossil's lock on the parent keeps out `fossil commit`; and of
// the landings on one parent, in any process, only the one that logs its key first is written.
func (r *Record) Land(ctx context.Context, l Landing) (string, error) {
	parent := l.checkin.Parents[0]
	holder, err := r.Repo.LockLeaf(ctx, l.sender.Login, "ocx land", parent)
	if err != nil {
		return "", err
	}
	if holder != "" {
		return "", tool.Errorf(tool.Conflict, "%s is in the middle of a commit to trunk; try again in a minute", holder)
	}
	if err := r.Push(ctx, l.sender, l.files...); err != nil {
		return "", err
	}
	for key := "land/" + parent; ; {
		held, err := r.Vault.Logged(ctx, key)
		if err != nil {
			return "", err
		}
		if tip, err := r.Repo.Checkin(ctx, fossil.Trunk); err != nil || tip != parent {
			return "", err
		}
		if held.Key != "" && held.Unsent == nil {
			key = "land/" + parent + "/" + held.Hash // That landing has since been moved off trunk.
			continue
		}
		owner := rand.Text()
		if held, err = r.once(ctx, key, owner, l.sender, l.checkin); err != nil || held.Owner != owner {
			return "", err
		}
		return held.Hash, nil
	}
}
