package fleet

import (
	"context"
	"errors"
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

// sound checks a changed bot, for the faults that the change brings. So a broken bot can be put to rest,
// and be mended one fault at a time.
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
		if err := protocol.CheckHost(host); err != nil && !slices.Contains(before.Hosts, host) {
			return tool.Errorf(tool.Invalid, "%w", err)
		}
	}
	if b.Retired {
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
	for _, name := range b.SessionNames() {
		err := newFault(ctx, r, before, b, name)
		if err == nil && b.Sessions[name].Restarts > before.Sessions[name].Restarts {
			err = Startable(ctx, r, b, name) // Nothing is stopped for a start that would fail.
		}
		if err != nil {
			return err
		}
	}
	// A bot with no session yet must still be fit for one.
	return newFault(ctx, r, before.withTrial(), b.withTrial(), trialSession)
}

const trialSession = "session"

func (b Bot) withTrial() Bot {
	b.Sessions = map[string]Session{trialSession: {Prompt: "None."}}
	return b
}

// newFault says why a session's run cannot be composed, unless that was so before for the same reason.
func newFault(ctx context.Context, r *record.Record, before, after Bot, session string) error {
	_, fault := Compose(ctx, r, after, session, 1)
	if fault != nil && before.Version != 0 {
		if _, old := Compose(ctx, r, before, session, 1); old != nil && old.Error() == fault.Error() {
			return nil
		}
	}
	return fault
}
