package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Import is a fleet from elsewhere. Bringing it in only adds: what the project has already stays as it is.
type Import struct {
	Shared  Shared            `json:"shared"`
	Rules   map[string]string `json:"rules"`
	Sources map[string]Source `json:"sources"`
	Bots    map[string]Bot    `json:"bots"`
	Homes   map[string]string `json:"homes"` // of each bot, the folder that its memory is in
	LeftOut []string          `json:"left_out"`
}

// LeaveOut notes something that is not brought in, and why.
func (im *Import) LeaveOut(format string, args ...any) {
	im.LeftOut = append(im.LeftOut, fmt.Sprintf(format, args...))
}

// Bring checks everything, drops from im what the project has already, and then writes the rest. It starts nothing.
func (im *Import) Bring(ctx context.Context, call *tool.Call) error {
	r := record.Of(call)
	library, err := OpenLibrary(ctx, r)
	if err != nil {
		return err
	}
	faults := errors.Join(im.checkRules(ctx, r), im.checkSources(ctx, r))
	library.Rules, library.Sources = im.Rules, im.Sources
	_ = im.share(&library.Shared) // It cannot fail.
	for _, name := range slices.Sorted(maps.Keys(im.Bots)) {
		if err := im.checkBot(ctx, call, library, name); err != nil {
			faults = errors.Join(faults, fmt.Errorf("the bot %s: %w", name, err))
		}
	}
	if faults != nil {
		return tool.Errorf(tool.Invalid, "%s", faults).WithFix("mend that in the folder, and import it again")
	}
	return im.write(ctx, call)
}

func (im *Import) share(s *Shared) error {
	s.Rules, s.Skills = Union(s.Rules, im.Shared.Rules), Union(s.Skills, im.Shared.Skills)
	return nil
}

func (im *Import) checkRules(ctx context.Context, r *record.Record) error {
	for _, name := range slices.Sorted(maps.Keys(im.Rules)) {
		if !protocol.IsName(name) {
			return fmt.Errorf("%.80q cannot name a rule: %s", name, protocol.NameRule)
		}
		page, err := r.TrustedPage(ctx, RulePrefix+name)
		if err != nil {
			return err
		}
		if page.Text == "" {
			continue
		}
		if page.Text != im.Rules[name] {
			im.LeaveOut("the rule %s: the project has another text for it, which stays", name)
		}
		delete(im.Rules, name)
	}
	return nil
}

func (im *Import) checkSources(ctx context.Context, r *record.Record) error {
	for _, name := range slices.Sorted(maps.Keys(im.Sources)) {
		if err := cmp.Or(CheckName(name), im.Sources[name].Check()); err != nil {
			return fmt.Errorf("the source %s: %w", name, err)
		}
		had, err := ReadSource(ctx, r, name)
		if tool.KindOf(err) == tool.NotFound {
			continue
		} else if err != nil {
			return err
		}
		// The skills that it lacks are added, since new bots may need them.
		source, known := im.Sources[name], SkillsIn(had.Files)
		for _, skill := range SkillsIn(source.Files) {
			if files := within(source.Files, skill); slices.Contains(known, skill) {
				if !maps.Equal(files, within(had.Files, skill)) {
					im.LeaveOut("the skill %s:%s: the project has another version of it, which stays", name, skill)
				}
			} else if had.Repo == "" {
				for file, text := range files {
					had.Files[skill+"/"+file] = text
				}
			}
		}
		if im.Sources[name] = had; had.Check() != nil {
			return fmt.Errorf("the source %s: %w", name, had.Check())
		}
	}
	return nil
}

func (im *Import) checkBot(ctx context.Context, call *tool.Call, library Library, name string) error {
	r, b := library.Record, im.Bots[name]
	if _, err := Read(ctx, r, name); tool.KindOf(err) != tool.NotFound {
		delete(im.Bots, name)
		im.LeaveOut("the bot %s: the project has it already, and it stays as it is", name)
		return nil
	}
	h, err := HarnessOf(ctx, r, b.Harness)
	if err != nil {
		return err
	}
	if b.TempApproval != "" && !slices.Contains(Levels(), b.TempApproval) {
		return fmt.Errorf("temp_approval must be one of %q", Levels())
	}
	b.Version, b.Name, b.Sponsor, b.Approval = Version, name, call.Caller.Login, h.DefaultApproval()
	for _, session := range b.SessionNames() {
		if b.Sessions[session], err = im.fit(ctx, r, b, session); err != nil {
			return err
		}
	}
	im.Bots[name] = b
	if _, err := library.Kit(ctx, b); err != nil {
		return err
	}
	// The rest is checked as any new bot is, but without the rules and skills that are not yet on the record.
	b.Rules, b.Skills, b.Paused, b.Sessions = nil, nil, false, maps.Clone(b.Sessions)
	for session, s := range b.Sessions {
		s.Paused = false
		b.Sessions[session] = s
	}
	_, err = edited(ctx, r, name, "", soundly(ctx, r, func(fresh *Bot) error {
		*fresh = b
		return nil
	}))
	return err
}

// fit returns a session without the settings that its harness cannot be given here.
func (im *Import) fit(ctx context.Context, r *record.Record, b Bot, session string) (Session, error) {
	s, seat := b.Sessions[session], b.Seat(session)
	h, err := HarnessOf(ctx, r, cmp.Or(s.Harness, b.Harness))
	if err != nil {
		return s, err
	}
	if s.Approval == "" && h.DefaultApproval() != b.Approval {
		s.Approval = h.DefaultApproval()
	}
	if s.Context > 0 && !h.Context {
		s.Context = 0
		im.LeaveOut("%s: its context, which %s cannot be given", seat, h.name)
	}
	s.ExtraArgs = slices.DeleteFunc(s.ExtraArgs, func(arg string) bool {
		err := h.admits(seat, Session{Approval: h.DefaultApproval(), ExtraArgs: []string{arg}})
		if err != nil {
			im.LeaveOut("%s: %v", seat, err)
		}
		return err != nil
	})
	return s, nil
}

// write puts what others depend on first, so that an import which is cut short leaves no broken bot.
func (im *Import) write(ctx context.Context, call *tool.Call) error {
	for _, name := range slices.Sorted(maps.Keys(im.Rules)) {
		if err := AddRule(ctx, call, name, im.Rules[name]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(im.Sources)) {
		if err := SaveSource(ctx, call, name, im.Sources[name]); err != nil {
			return err
		}
	}
	if err := ChangeShared(ctx, call, im.share); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(im.Bots)) {
		_, err := Change(ctx, call, name, func(b *Bot) error {
			if b.Version == 0 {
				*b = im.Bots[name]
			}
			return nil
		})
		if err == nil && !call.DryRun {
			err = record.Of(call).MakeProcessUser(ctx, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
