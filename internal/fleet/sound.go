package fleet

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"ocx/internal/fleet/grant"
	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// soundly returns edit, followed by the checks of what it made. They are made when a change is asked
// for, and again when it is agreed to.
func soundly(ctx context.Context, r *record.Record, edit func(*Bot) error) func(*Bot) error {
	return func(b *Bot) error {
		before, _ := Parse(b.Name, b.page()) // A copy. It has parsed, unless the bot is new.
		if err := edit(b); err != nil || b.Version == 0 {
			return err
		}
		if before.Version == 0 {
			if err := nameIsFree(ctx, r, b.Name); err != nil {
				return err
			}
		}
		return b.sound(ctx, r, before)
	}
}

func nameIsFree(ctx context.Context, r *record.Record, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	server, err := r.Server(ctx, true)
	if err != nil {
		return err
	}
	if _, err = r.Repo.User(ctx, name); err == nil || name == Defaults || name == server.Login {
		return tool.Errorf(tool.Conflict, "the name %s is taken, and a bot needs a login of its own; choose another", name)
	} else if errors.Is(err, fossil.ErrNotFound) {
		return nil
	}
	return err
}

// sound checks a changed bot. What only puts a bot to rest always passes, however broken the bot is.
func (b Bot) sound(ctx context.Context, r *record.Record, before Bot) error {
	switch {
	case b.Name == Manager && (b.Paused || b.Retired || !b.Wanted(Main)):
		return tool.Errorf(tool.Refused, "the manager cannot be paused or retired").WithFix("ocx restart %s", Manager)
	case before.Retired && !reflect.DeepEqual(b.tree(), before.tree()):
		return tool.Errorf(tool.Conflict, "%s is retired, and its page is kept as a record", b.Name).WithFix("ocx bot create NAME --harness %s", b.Harness)
	}
	for _, rule := range b.Allow {
		if err := grant.Check(rule); err != nil && !slices.Contains(before.Allow, rule) {
			return tool.Errorf(tool.Refused, "%w", err)
		}
	}
	for _, host := range b.Hosts {
		if err := protocol.CheckHost(host); err != nil {
			return tool.Errorf(tool.Invalid, "%w", err)
		}
	}
	if b.Retired || b.Paused && !before.Paused {
		return nil
	}
	for name, role := range b.TempRoles {
		if role == before.TempRoles[name] {
			continue
		}
		if err := b.checkRole(ctx, r, name, role); err != nil {
			return err
		}
	}
	// A bot with no session yet must still be fit for one.
	trial := b
	trial.Sessions = map[string]Session{"session": {Prompt: "None."}}
	if _, err := Compose(ctx, r, trial, "session", 1); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(b.Sessions)) {
		s, old := b.Sessions[name], before.Sessions[name]
		if s.Retired || s.Paused && !old.Paused {
			continue
		}
		_, err := Compose(ctx, r, b, name, 1)
		if err == nil && s.Restarts > old.Restarts {
			err = Startable(ctx, r, b, name) // Nothing is stopped for a start that would fail.
		}
		if err != nil {
			return err
		}
	}
	return nil
}
