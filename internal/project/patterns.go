package project

import (
	"context"
	"maps"
	"slices"

	"ocx/internal/authority"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/patterns"
)

// Install saves the shipped patterns as an admin, and returns the names of those it saved. It
// replaces only versions that it wrote itself.
func Install(ctx context.Context, call *tool.Call, r *record.Record, admin authority.Sender) (saved []string, err error) {
	shipped, err := patterns.Shipped()
	if err != nil {
		return nil, err
	}
	due := map[string]string{}
	for name, text := range shipped {
		page, ours, err := ownPage(ctx, r, name)
		if err != nil {
			return nil, err
		}
		if ours && page.Text != text {
			due[name] = text
		}
	}
	if len(due) == 0 {
		return nil, nil
	}
	return slices.Sorted(maps.Keys(due)), ship(ctx, call, r, admin, "save the shipped patterns that are missing or out of date", due)
}

// ownPage returns a page, and whether OCX may write it: it is missing, or its last version came from [ship].
func ownPage(ctx context.Context, r *record.Record, name string) (page record.Page, ours bool, err error) {
	if page, err = r.Page(ctx, name); err != nil || page.Hash == "" {
		return page, err == nil, err
	}
	ours, err = r.Vault.Shipped(ctx, page.Hash)
	return page, ours, err
}

// ship saves texts as the pages that they are named after, and notes each version as OCX's own.
func ship(ctx context.Context, call *tool.Call, r *record.Record, admin authority.Sender, what string, texts map[string]string) error {
	var parcels []record.Parcel
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		version, err := r.NewVersion(ctx, admin, name, texts[name])
		if err != nil {
			return err
		}
		parcel, err := r.Check(ctx, admin, version)
		if err != nil {
			return err
		}
		parcels = append(parcels, parcel)
	}
	return call.Change(what, func() error {
		for _, p := range parcels {
			if err := r.Vault.Ship(ctx, p.Hash()); err != nil {
				return err
			}
		}
		return r.Push(ctx, admin, parcels...)
	})
}

// SenderOf returns a login of the project as the sender of what OCX writes for it.
func SenderOf(ctx context.Context, r *record.Record, login string) (authority.Sender, error) {
	user, err := r.Repo.User(ctx, login)
	if err != nil {
		return authority.Sender{}, err
	}
	return r.Sender(ctx, tool.Caller{Login: login, Letters: string(user.Letters)})
}
