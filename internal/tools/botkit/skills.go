package botkit

import (
	"context"
	"slices"
	"strings"

	"ocx/internal/fleet"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var skillsAdd = tool.Define(tool.Spec{
	Name: "skills_add", Group: group, Needs: "aMR", Changes: true,
	Doc: "Give a bot a skill, from its sessions' next start. It takes the place of one with the same name.",
}, addSkill)

var skillsRemove = tool.Define(tool.Spec{
	Name: "skills_remove", Group: group, Needs: "aMR", Changes: true,
	Doc: "Take a skill from a bot, from its sessions' next start.",
}, removeSkill)

type skillInput struct {
	Bot   string `json:"bot" doc:"the bot; or defaults, for every bot"`
	Skill string `json:"skill" doc:"NAME for a shipped one, SOURCE:NAME, or FOLDER@CHECKIN for one in the project"`
}

type skillsResult struct {
	Bot    string   `json:"bot"`
	Skills []string `json:"skills" doc:"its own, as they now are"`
}

func addSkill(ctx context.Context, call *tool.Call, in skillInput) (skillsResult, error) {
	r := record.Of(call)
	if err := fleet.MayTend(ctx, call, in.Bot); err != nil {
		return skillsResult{}, err
	}
	skill, err := fleet.PinSkill(ctx, r, in.Skill)
	if err != nil {
		return skillsResult{}, err
	}
	library, err := fleet.OpenLibrary(ctx, r)
	if err == nil {
		_, err = library.Skill(ctx, skill)
	}
	if err != nil {
		return skillsResult{}, err
	}
	with := func(skills []string) []string {
		if slices.Contains(skills, skill) {
			return skills
		}
		return append(without(skills, skill), skill)
	}
	if in.Bot != fleet.Defaults {
		return changeSkills(ctx, call, in.Bot, func(b *fleet.Bot) error {
			b.Skills = with(b.Skills)
			_, err := library.Kit(ctx, *b)
			return err
		})
	}
	return changeDefaults(ctx, call, func(s *fleet.Shared) error {
		s.Skills = with(s.Skills)
		after := library
		after.Shared = *s
		return breaksNone(ctx, library, after)
	})
}

func removeSkill(ctx context.Context, call *tool.Call, in skillInput) (skillsResult, error) {
	if err := fleet.MayTend(ctx, call, in.Bot); err != nil {
		return skillsResult{}, err
	}
	if in.Bot == fleet.Defaults {
		return changeDefaults(ctx, call, func(s *fleet.Shared) error {
			s.Skills = without(s.Skills, in.Skill)
			return nil
		})
	}
	shared, _ := fleet.ReadShared(ctx, record.Of(call)) // A broken page must not keep a bot from being mended.
	return changeSkills(ctx, call, in.Bot, func(b *fleet.Bot) error {
		kept, all := without(b.Skills, in.Skill), shared.SkillsOf(*b)
		switch {
		case len(kept) < len(b.Skills), len(without(all, in.Skill)) == len(all):
		case len(without(shared.Skills, in.Skill)) == len(shared.Skills):
			return tool.Errorf(tool.Refused, "%s needs that skill for its job", b.Name)
		default:
			return tool.Errorf(tool.Conflict, "%s has that skill by default, not as its own", b.Name).
				WithFix("ocx skills remove %s %s", fleet.Defaults, tool.Quote(in.Skill))
		}
		b.Skills = kept
		return nil
	})
}

// without takes a skill out by its name, wherever it is from.
func without(skills []string, skill string) []string {
	return slices.DeleteFunc(slices.Clone(skills), func(s string) bool { return fleet.SkillName(s) == fleet.SkillName(skill) })
}

func changeSkills(ctx context.Context, call *tool.Call, bot string, edit func(*fleet.Bot) error) (skillsResult, error) {
	b, err := fleet.Change(ctx, call, bot, func(b *fleet.Bot) error {
		if b.Retired {
			return tool.Errorf(tool.Conflict, "%s is retired, and its page is kept as a record", bot)
		}
		return edit(b)
	})
	return skillsResult{bot, append([]string{}, b.Skills...)}, err
}

func changeDefaults(ctx context.Context, call *tool.Call, edit func(*fleet.Shared) error) (result skillsResult, err error) {
	err = fleet.ChangeShared(ctx, call, func(s *fleet.Shared) error {
		err := edit(s)
		result = skillsResult{fleet.Defaults, append([]string{}, s.Skills...)}
		return err
	})
	return result, err
}

// liveBots returns the bots that are not retired, and whose pages can be read.
func liveBots(ctx context.Context, r *record.Record) (bots []fleet.Bot, err error) {
	names, err := fleet.Names(ctx, r)
	for _, name := range names {
		if b, err := fleet.Read(ctx, r, name); err == nil && !b.Retired {
			bots = append(bots, b)
		}
	}
	return bots, err
}

// breaksNone refuses a change to the library that would leave a bot without a kit.
func breaksNone(ctx context.Context, before, after fleet.Library) error {
	bots, err := liveBots(ctx, before.Record)
	for _, b := range bots {
		if _, err := after.Kit(ctx, b); err != nil {
			if _, already := before.Kit(ctx, b); already == nil {
				return tool.Errorf(tool.Conflict, "%s could then not start: %w", b.Name, err).WithFix("%s", tool.FixOf(err))
			}
		}
	}
	return err
}

func (r skillsResult) Show(p *tool.Page) {
	if len(r.Skills) == 0 {
		p.Good("%s has no skills of its own.", r.Bot)
	} else {
		p.Good("The skills of %s: %s.", r.Bot, strings.Join(r.Skills, ", "))
	}
	if r.Bot == fleet.Defaults {
		p.Next("ocx health", "see which sessions need a restart")
	} else {
		p.Next("ocx restart "+r.Bot, "have its running sessions take that up")
	}
}
