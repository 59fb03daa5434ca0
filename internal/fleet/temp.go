package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/suggest"
	"ocx/internal/tool"
)

// DefaultRole is the role that every bot has.
const DefaultRole = "helper"

const tempNote = `You are %s, a temporary session that %s made for one task. Nothing of yours lasts but your commits and your words.

When the task is done or cannot be, send the result with ` + "`ocx message send %[2]s TEXT`" + `, and then end yourself with ` + "`ocx temp retire`" + `.

`

// Roles returns the bot's roles, with their caps and walls filled in.
func (b Bot) Roles() map[string]Role {
	roles := map[string]Role{DefaultRole: {}}
	maps.Copy(roles, b.TempRoles)
	for name, role := range roles {
		role.Cap, role.Wall = cmp.Or(role.Cap, 3), cmp.Or(role.Wall, protocol.Duration(4*time.Hour))
		roles[name] = role
	}
	return roles
}

// Temps returns the temporary sessions that a run has made and that are not ending.
func Temps(ctx context.Context, r *record.Record, maker string) ([]record.Run, error) {
	children, err := r.Children(ctx, maker)
	return atWork(children), err
}

func atWork(children []record.Run) []record.Run {
	return slices.DeleteFunc(slices.Clone(children), func(c record.Run) bool { return c.Seat.Role == "" || Ending(c) })
}

// Temp asks for a temporary session. What its Session leaves empty is its role's, or else its maker's.
type Temp struct {
	Name, Role string
	Session
}

// Make starts t as a child of maker, unless it is running already, and returns its run.
func (t Temp) Make(ctx context.Context, call *tool.Call, maker record.Run) (string, error) {
	for range maxRivals {
		hash, err := t.try(ctx, call, maker)
		if err != nil || call.DryRun {
			return hash, err
		}
		if run, err := record.Of(call).Run(ctx, hash); err != nil || run.Seat.Name == maker.Seat.Name+"/"+t.Name {
			return hash, err
		}
	}
	return "", tool.Errorf(tool.Conflict, "%s is making too many temporary sessions at once", maker.Seat.Name).WithFix("try again")
}

// maxRivals bounds how often others may come first.
const maxRivals = 16

// try returns the run of another temporary session, if that was made since the caps were checked.
func (t Temp) try(ctx context.Context, call *tool.Call, maker record.Run) (string, error) {
	r := record.Of(call)
	names := strings.Split(maker.Seat.Name, "/")
	b, err := Read(ctx, r, names[0])
	if err = cmp.Or(CheckName(t.Name), err); err != nil {
		return "", err
	}
	role, known := b.Roles()[t.Role]
	if !known {
		return "", tool.Errorf(tool.NotFound, "%s has no role %.64q; %s", b.Name, t.Role, suggest.Hint(t.Role, slices.Collect(maps.Keys(b.Roles()))))
	}
	seat := protocol.Seat{Name: maker.Seat.Name + "/" + t.Name, Sponsor: maker.Head, Role: t.Role}
	children, err := r.Children(ctx, maker.Hash)
	if err != nil {
		return "", err
	}
	live := atWork(children)
	if i := slices.IndexFunc(live, func(c record.Run) bool { return c.Seat.Name == seat.Name }); i >= 0 {
		return t.again(ctx, r, live[i])
	}
	if err := t.fits(maker, live, role); err != nil {
		return "", err
	}
	last, _, err := r.Holder(ctx, seat.Name)
	if err != nil {
		return "", err
	}
	seat.Number = last.Seat.Number + 1
	run, err := t.compose(ctx, r, b, maker, seat, role)
	if err != nil {
		return "", err
	}
	// In its maker's name the run is a child: it spends their tokens, ends with them, and reports to them.
	server, err := r.Server(ctx, call.DryRun)
	if server.Run = maker.Hash; err != nil {
		return "", err
	}
	made := slices.DeleteFunc(children, func(c record.Run) bool { return c.Sender.Login != server.Login })
	return sendOnce(ctx, call, fmt.Sprintf("temp/%s/%d", maker.Hash, len(made)), server, b, run, last)
}

func (t Temp) again(ctx context.Context, r *record.Record, live record.Run) (string, error) {
	spec, err := r.Spec(ctx, live)
	if err == nil && spec.Objective != t.Prompt {
		err = tool.Errorf(tool.Conflict, "%s is at work on another task", live.Seat.Name).WithFix("ocx temp retire %s", t.Name)
	}
	return live.Hash, err
}

func (t Temp) fits(maker record.Run, live []record.Run, role Role) error {
	switch peers := slices.DeleteFunc(slices.Clone(live), func(c record.Run) bool { return c.Seat.Role != t.Role }); {
	case maker.Depth > 1:
		return tool.Errorf(tool.Refused, "the child of a temporary session may have none of its own")
	case maker.Depth == 1 && len(live) > 0:
		return tool.Errorf(tool.Refused, "a temporary session may have one child").WithFix("ocx temp retire NAME")
	case len(peers) >= role.Cap:
		return tool.Errorf(tool.Refused, "%s has %d of the role %s, which is its cap", maker.Seat.Name, len(peers), t.Role).WithFix("ocx temp retire NAME")
	}
	return nil
}

func (t Temp) compose(ctx context.Context, r *record.Record, b Bot, maker record.Run, seat protocol.Seat, role Role) (protocol.Run, error) {
	own, err := b.Session(strings.Split(seat.Name, "/")[1])
	if err != nil {
		return protocol.Run{}, err
	}
	s := t.Session
	if harness := cmp.Or(role.Harness, own.Harness); s.Harness == "" || s.Harness == harness {
		s.Harness, s.Model, s.Effort = harness, cmp.Or(s.Model, role.Model), cmp.Or(s.Effort, role.Effort)
	}
	h, err := HarnessOf(ctx, r, s.Harness)
	if err != nil {
		return protocol.Run{}, err
	}
	// It gets the widest level that its harness has, within its maker's and the bot's ceiling.
	for _, level := range h.levels {
		if slices.Contains(maker.Levels[withApproval], level) && (b.TempApproval == "" || slices.Index(Levels(), level) <= slices.Index(Levels(), b.TempApproval)) {
			s.Approval = level
		}
	}
	if s.Approval == "" {
		return protocol.Run{}, tool.Errorf(tool.Refused, "%s runs only at %s, which is above what %s may give a temporary session; choose another harness",
			s.Harness, strings.Join(h.levels, " or "), maker.Seat.Name)
	}
	run, _, err := casting{b, s, seat, fmt.Sprintf(tempNote, seat.Name, maker.Seat.Name)}.compose(ctx, r)
	if err != nil {
		return run, err
	}
	run.Limits.Wall, run.Process.Keep.StdoutWhen = role.Wall, "always"
	return run, check(run)
}

// checkRole says why no temporary session could be made in a role, if none could.
func (b Bot) checkRole(ctx context.Context, r *record.Record, name string, role Role) error {
	if role.Cap < 0 || role.Wall < 0 {
		return tool.Errorf(tool.Invalid, "the role %s needs a cap and a wall above zero", name)
	}
	s := Session{Prompt: "None.", Harness: cmp.Or(role.Harness, b.Harness), Model: role.Model, Effort: role.Effort}
	h, err := HarnessOf(ctx, r, s.Harness)
	if err == nil {
		s.Approval = h.DefaultApproval()
		_, _, err = casting{bot: b, session: s, seat: protocol.Seat{Name: b.Seat(name)}}.compose(ctx, r)
	}
	return err
}
