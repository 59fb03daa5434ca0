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
	var parcels []record.Parcel
	for _, name := range slices.Sorted(maps.Keys(shipped)) {
		page, err := r.Page(ctx, name)
		if err != nil {
			return nil, err
		}
		ours, err := r.Vault.Shipped(ctx, page.Hash)
		if err != nil {
			return nil, err
		}
		if page.Hash != "" && (!ours || page.Text == shipped[name]) {
			continue
		}
		version, err := r.NewVersion(ctx, admin, name, shipped[name])
		if err != nil {
			return nil, err
		}
		parcel, err := r.Check(ctx, admin, version)
		if err != nil {
			return nil, err
		}
		parcels, saved = append(parcels, parcel), append(saved, name)
	}
	if len(saved) == 0 {
		return nil, nil
	}
	return saved, call.Change("save the shipped patterns that are missing or out of date", func() error {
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
