package runsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// consider settles what becomes of a hash, after doing so for all that it refers to.
func (p *round) consider(ctx context.Context, hash string) (standing, error) {
	if s := p.standing[hash]; s != 0 {
		return s, nil
	}
	p.standing[hash] = declined // Ends a circle of deltas.
	p.depth++
	s, err := p.weigh(ctx, hash)
	p.depth--
	if kind := tool.KindOf(err); kind == tool.Refused || kind == tool.Invalid || kind == tool.NotFound {
		s, p.reasons[hash], err = declined, err.Error(), nil
	}
	if p.standing[hash] = s; s == wanted {
		p.wanted = append(p.wanted, hash)
	}
	return s, err
}

func (p *round) weigh(ctx context.Context, hash string) (standing, error) {
	if has, err := p.record.Repo.Has(ctx, hash); has || err != nil {
		return held, err
	}
	// A clone goes on offering what was shunned after it got it. Fossil passes over that in silence too.
	if shunned, err := p.record.Repo.Shunned(ctx, hash); shunned || err != nil {
		return declined, err
	}
	card, sent := p.sent[hash]
	if why, before := p.earlier[hash]; before && !sent {
		p.reasons[hash] = why
		return declined, nil
	} else if !sent || p.depth > maxDepth {
		return wanted, nil
	}
	content := card.Payload
	if len(card.Args) == 3 {
		source := card.Args[1]
		if s, err := p.require(ctx, source); s != held {
			return s, err
		}
		if p.budget <= 0 {
			return wanted, nil
		}
		var err error
		if content, err = p.unfold(ctx, source, card.Payload); err != nil {
			return 0, err
		}
	}
	if !artifact.Matches(hash, content) {
		return 0, tool.Errorf(tool.Invalid, "its content does not match its hash")
	}
	if a, err := artifact.Parse(content); err == nil {
		return p.weighArtifact(ctx, fossil.Blob{Hash: hash, Content: content}, a)
	}
	return p.take(ctx, fossil.Blob{Hash: hash, Content: content})
}

func (p *round) take(ctx context.Context, b fossil.Blob) (standing, error) {
	parcel, err := p.door.Check(ctx, b)
	if err != nil {
		return 0, err
	}
	p.taken, p.contents[b.Hash] = append(p.taken, parcel), b.Content
	return held, nil
}

// require considers what an artifact depends on, and returns the worst that became of any.
func (p *round) require(ctx context.Context, hashes ...string) (standing, error) {
	worst := held
	for _, hash := range hashes {
		if !artifact.IsHash(hash) {
			return 0, tool.Errorf(tool.Invalid, "it refers to %.80q, which is no full hash", hash)
		}
		s, err := p.consider(ctx, hash)
		if err != nil {
			return 0, err
		}
		if s == declined {
			return 0, tool.Errorf(tool.Refused, "it builds on %s, which was refused", protocol.Short(hash))
		}
		worst = max(worst, s)
	}
	return worst, nil
}

func (p *round) unfold(ctx context.Context, source string, delta []byte) ([]byte, error) {
	size := artifact.DeltaSize(delta)
	if size > protocol.MaxSharedFile {
		return nil, tool.Errorf(tool.Invalid, "%s", protocol.FileLimit())
	}
	sourceSize, _ := p.record.Repo.Size(ctx, source) // It has none if it came in this round, and is counted already.
	if err := p.turn.Add(ctx, size+int64(sourceSize)); err != nil {
		return nil, err
	}
	from, err := p.content(ctx, source)
	if err != nil {
		return nil, err
	}
	content, err := artifact.ApplyDelta(from, delta, protocol.MaxSharedFile)
	if err != nil {
		p.budget = 0 // It may have unfolded to any size before it failed.
		return nil, tool.Errorf(tool.Invalid, "its delta is broken: %w", err)
	}
	p.budget -= len(content)
	return content, nil
}

func (p *round) content(ctx context.Context, hash string) ([]byte, error) {
	if content, taken := p.contents[hash]; taken {
		return content, nil
	}
	content, err := p.record.Repo.Content(ctx, hash)
	if errors.Is(err, fossil.ErrNotFound) {
		return nil, tool.Errorf(tool.NotFound, "the server cannot read %s, which it builds on", protocol.Short(hash))
	}
	return content, err
}

func (p *round) weighArtifact(ctx context.Context, b fossil.Blob, a *artifact.Artifact) (standing, error) {
	if a.Kind == artifact.Cluster {
		return p.weighCluster(ctx, b.Hash, a)
	}
	needs := slices.Concat(a.Parents, []string{a.Baseline, a.Thread, a.ReplyTo})
	for _, t := range a.Tags {
		needs = append(needs, strings.TrimPrefix(t.Target, "*"))
	}
	if s, err := p.require(ctx, slices.DeleteFunc(needs, func(hash string) bool { return hash == "" })...); s != held {
		return s, err
	}
	if a.Kind != artifact.Checkin {
		return p.take(ctx, b)
	}
	// The rules come before the files, so that a refusal does not wait for an upload.
	parcel, err := p.door.Check(ctx, b)
	if err != nil {
		return 0, p.advise(ctx, b.Hash, a, err)
	}
	files, err := p.newFiles(ctx, a)
	if err != nil {
		return 0, err
	}
	if s, err := p.require(ctx, files...); s != held {
		return s, err
	}
	p.taken, p.contents[b.Hash] = append(p.taken, parcel), b.Content
	return held, nil
}

func (p *round) weighCluster(ctx context.Context, hash string, a *artifact.Artifact) (standing, error) {
	for _, member := range a.Members {
		if _, err := p.consider(ctx, member); err != nil {
			return 0, err
		}
	}
	if slices.ContainsFunc(a.Members, func(m string) bool { return p.standing[m] == wanted }) {
		return wanted, nil
	}
	p.reasons[hash] = ""
	return declined, nil
}

// newFiles returns the files of a check-in that its first parent does not list.
func (p *round) newFiles(ctx context.Context, a *artifact.Artifact) ([]string, error) {
	content, err := p.content(ctx, a.Parents[0]) // The door takes no check-in of a run without one.
	if err != nil {
		return nil, err
	}
	old := map[string]bool{"": true} // A delta manifest lists a deleted file with no hash.
	if parent, err := artifact.Parse(content); err == nil {
		for _, f := range parent.Files {
			old[f.Hash] = true
		}
	}
	var files []string
	for _, f := range a.Files {
		if !old[f.Hash] {
			files = append(files, f.Hash)
		}
	}
	return files, nil
}

// advise adds to the refusal of a check-in how to make it again.
func (p *round) advise(ctx context.Context, hash string, a *artifact.Artifact, refusal error) error {
	if tool.KindOf(refusal) != tool.Refused || len(a.Parents) == 0 || p.sender.Run == "" || authority.MayStore(p.sender) != nil {
		return refusal
	}
	globs, err := p.record.Branches(ctx, p.sender.Run)
	if err != nil || globs != nil && len(globs) == 0 {
		return cmp.Or(err, refusal)
	}
	branch := ""
	if globs != nil && !slices.Contains(globs, authority.BranchOf(a, p.door.Branch(a.Parents[0]))) {
		branch = " --branch " + tool.Quote(cmp.Or(strings.TrimRight(globs[0], "*"), p.sender.Login))
	}
	return fmt.Errorf("%w.\nTo commit the same files again:\n  fossil checkout --keep %s && fossil purge checkins %s && fossil addremove && fossil commit%s -m MESSAGE",
		refusal, protocol.Short(a.Parents[0]), protocol.Short(hash), branch)
}
