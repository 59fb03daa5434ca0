package runsync

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/bundle"
	"ocx/internal/fossil/xfer"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

const (
	maxBundle   = 5 << 20  // fits a JSON request, in base64
	maxUnpacked = 64 << 20 // a bundle's data once inflated, and again once its deltas are applied
)

// A Checkin is one that a bundle brings.
type Checkin struct {
	Hash   string `json:"hash"`
	Branch string `json:"branch"`
}

// WeighBundle returns all that a bundle holds and the server lacks, ready to push, and the check-ins
// among it. It fails if any of it may not be pushed, and changes nothing.
func WeighBundle(ctx context.Context, r *record.Record, s authority.Sender, file []byte) ([]record.Parcel, []Checkin, error) {
	if len(file) > maxBundle {
		return nil, nil, tool.Errorf(tool.Invalid, "the bundle is larger than the limit of %s", protocol.Size(maxBundle)).
			WithFix("send a check-in at a time: fossil bundle export FILE --checkin HASH --standalone")
	}
	project, items, err := bundle.Read(ctx, file, maxUnpacked)
	if err != nil {
		return nil, nil, tool.Errorf(tool.Invalid, "that is no bundle that OCX can read: %w", err).
			WithFix("make a new file with: fossil bundle export FILE --branch BRANCH --standalone")
	}
	if project != r.Repo.ProjectCode() {
		return nil, nil, tool.Errorf(tool.Invalid, "the bundle comes from a clone of another project")
	}
	turn := r.LargeTurn()
	defer turn.End()
	u := unpacker{items: map[string]bundle.Item{}}
	if u.round, err = newRound(ctx, r, s, turn); err != nil {
		return nil, nil, err
	}
	u.budget = maxUnpacked
	for _, item := range items {
		u.items[item.Hash] = item
	}
	checkins, err := u.unpackAll(ctx, items)
	if err != nil {
		return nil, nil, err
	}
	var brought []Checkin
	for _, item := range items {
		a := checkins[item.Hash]
		if a == nil {
			continue
		}
		if err := u.weighCheckin(ctx, item.Hash, a); err != nil {
			return nil, nil, err
		}
		brought = append(brought, Checkin{item.Hash, u.door.Branch(item.Hash)})
	}
	for _, hash := range slices.Sorted(maps.Keys(u.sent)) {
		if u.standing[hash] != held {
			return nil, nil, tool.Errorf(tool.Refused, "the bundle holds the file %s, which none of its new check-ins lists", protocol.Short(hash))
		}
	}
	return u.taken, brought, nil
}

// An unpacker is a round whose files come from a bundle. There a parent is often a delta from its
// child, so every delta is applied before anything is weighed.
type unpacker struct {
	*round
	items map[string]bundle.Item // those that have not been unpacked
}

// unpackAll makes whole what the server lacks, and returns the check-ins among it.
func (u unpacker) unpackAll(ctx context.Context, items []bundle.Item) (map[string]*artifact.Artifact, error) {
	checkins := map[string]*artifact.Artifact{}
	for _, item := range items {
		if has, err := u.record.Repo.Has(ctx, item.Hash); err != nil {
			return nil, err
		} else if has {
			continue
		}
		content, err := u.unpack(ctx, item.Hash)
		if err != nil {
			return nil, err
		}
		switch a, err := artifact.Parse(content); {
		case err != nil: // A plain file.
		case a.Kind != artifact.Checkin:
			return nil, tool.Errorf(tool.Refused, "a bundle may bring only check-ins and their files, and %s is of the kind %s", protocol.Short(item.Hash), a.Kind)
		case len(a.Parents) == 0:
			return nil, tool.Errorf(tool.Refused, "check-in %s has no parent", protocol.Short(item.Hash))
		default:
			checkins[item.Hash] = a
		}
	}
	return checkins, nil
}

// unpack returns the whole of an artifact, from the bundle or else from the server.
func (u unpacker) unpack(ctx context.Context, hash string) ([]byte, error) {
	if card, done := u.sent[hash]; done {
		return card.Payload, nil
	}
	item, bundled := u.items[hash]
	if has, err := u.record.Repo.Has(ctx, hash); err != nil {
		return nil, err
	} else if has {
		return u.record.Repo.Content(ctx, hash)
	} else if !bundled {
		return nil, incomplete(hash)
	}
	delete(u.items, hash) // Ends a circle of deltas.
	content := item.Data
	if item.Source != "" {
		source, err := u.unpack(ctx, item.Source)
		if err != nil {
			return nil, err
		}
		if content, err = artifact.ApplyDelta(source, item.Data, u.budget); err != nil {
			return nil, tool.Errorf(tool.Invalid, "the delta of %s is broken, or takes the bundle past %s: %w", protocol.Short(hash), protocol.Size(maxUnpacked), err)
		}
		u.budget -= len(content)
	}
	if !artifact.Matches(hash, content) {
		return nil, tool.Errorf(tool.Invalid, "the content of %s does not match its hash", protocol.Short(hash))
	}
	u.sent[hash] = xfer.Card{Name: "file", Args: []string{hash}, Payload: content}
	return content, nil
}

func (u unpacker) weighCheckin(ctx context.Context, hash string, a *artifact.Artifact) error {
	s, err := u.consider(ctx, hash)
	if err != nil {
		return err
	}
	why := u.reasons[hash]
	switch s {
	case wanted:
		return incomplete(u.wanted[0])
	case declined:
		for _, other := range slices.Sorted(maps.Keys(u.reasons)) {
			if other != hash {
				why += "; " + protocol.Short(other) + ": " + u.reasons[other]
			}
		}
		return refusedCheckin(hash, cmp.Or(why, "the server shuns it"))
	case held:
	}
	if err := authority.MayBundle(a, u.door.Branch(hash)); err != nil {
		return refusedCheckin(hash, err.Error())
	}
	return nil
}

func refusedCheckin(hash, why string) error {
	return tool.Errorf(tool.Refused, "check-in %s was refused, and the whole bundle with it: %s", protocol.Short(hash), why).
		WithFix("take it back with `fossil checkout --keep PARENT && fossil purge checkins %s`, and commit again as commit_and_sync_guide says", protocol.Short(hash))
}

func incomplete(hash string) error {
	return tool.Errorf(tool.Invalid, "the bundle builds on %s, which neither it nor the server holds", protocol.Short(hash)).
		WithFix("send the earlier check-ins first, and export with --standalone")
}

// Later returns a bundle of the check-ins that a clone which holds have may lack, with their files,
// and those check-ins. It leaves out the ones that the clone has just brought.
func Later(ctx context.Context, r *record.Record, have string, brought []Checkin) (file []byte, checkins []string, err error) {
	if checkins, err = r.Repo.Later(ctx, have); err != nil {
		return nil, nil, err
	}
	checkins = slices.DeleteFunc(checkins, func(hash string) bool {
		return slices.ContainsFunc(brought, func(c Checkin) bool { return c.Hash == hash })
	})
	if len(checkins) == 0 {
		return nil, nil, nil
	}
	var items []bundle.Item
	room, seen := maxUnpacked, map[string]bool{}
	for _, checkin := range checkins {
		files, err := r.Repo.Introduced(ctx, checkin)
		if err != nil {
			return nil, nil, err
		}
		for _, hash := range append(files, checkin) {
			if seen[hash] {
				continue
			}
			size, err := r.Repo.Size(ctx, hash)
			if room -= size; room < 0 {
				err = tool.Errorf(tool.Invalid, "what came after %s is more than the limit of %s", protocol.Short(have), protocol.Size(maxUnpacked)).
					WithFix("give a later check-in as have, or get a new clone")
			}
			if err != nil {
				return nil, nil, err
			}
			content, err := r.Repo.Content(ctx, hash)
			if err != nil {
				return nil, nil, err
			}
			items, seen[hash] = append(items, bundle.Item{Hash: hash, Data: content}), true
		}
	}
	file, err = bundle.Write(ctx, r.Repo.ProjectCode(), items)
	return file, checkins, err
}
