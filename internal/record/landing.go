package record

import (
	"context"
	"errors"
	"maps"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
)

// landedMark is in the comment of a merge that lands a run's work.
const landedMark = "Landed: "

// A fileSet is the content and the permission of each file of a check-in, by name.
type fileSet map[string]string

// fileSet returns nil for a check-in that is not there or cannot be read.
func (v view) fileSet(ctx context.Context, checkin string) fileSet {
	files, err := v.repo.Files(ctx, checkin)
	if err != nil {
		return nil
	}
	set := make(fileSet, len(files))
	for _, f := range files {
		set[f.Name] = f.Hash + f.Perm
	}
	return set
}

// isWork reports whether a check-in holds something for an auditor to read. In any doubt, it does.
func (v view) isWork(ctx context.Context, hash string, a *artifact.Artifact) (bool, error) {
	files, before := v.fileSet(ctx, hash), fileSet{}
	if len(a.Parents) > 0 {
		before = v.fileSet(ctx, a.Parents[0])
	}
	switch {
	case files == nil || before == nil:
		return true, nil
	case maps.Equal(files, before):
		return false, nil
	case len(a.Parents) != 2 || !strings.Contains(a.Comment, landedMark):
		return true, nil
	}
	// Anyone can write that comment, so the files have to bear it out.
	tip, err := v.checkinInfo(ctx, a.Parents[1])
	if errors.Is(err, fossil.ErrNotFound) {
		return true, nil
	} else if err != nil || tip.Audit.Word() != protocol.Pass {
		return true, err
	}
	bases, err := v.repo.Bases(ctx, a.Parents[0], tip.Hash)
	return len(bases) != 1 || !plainMerge(files, v.fileSet(ctx, bases[0]), before, v.fileSet(ctx, tip.Hash)), err
}

// plainMerge reports whether merged has each file whole from the side that changed it since base.
// A file that both sides changed has become a text that no auditor has seen.
func plainMerge(merged, base, ours, theirs fileSet) bool {
	if base == nil || theirs == nil {
		return false
	}
	for _, set := range []fileSet{merged, ours, theirs} {
		for name := range set {
			m, b, o, t := merged[name], base[name], ours[name], theirs[name]
			if keptOurs, tookTheirs := m == o && (t == b || t == o), m == t && o == b; !keptOurs && !tookTheirs {
				return false
			}
		}
	}
	return true
}
