package botkit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ocx/internal/fleet"
	"ocx/internal/fleet/shipped"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var rulesBuild = tool.Define(tool.Spec{
	Name: "rules_build", Group: group, Needs: "j", Changes: true,
	Doc: "Compile each bot's charter and rules, as its next start will, and say what is wrong with them.",
}, buildRules)

type rulesInput struct {
	Bot   string `json:"bot,omitempty" arg:"optional" doc:"only this bot"`
	Show  bool   `json:"show,omitempty" doc:"give the instructions in full"`
	Pages bool   `json:"pages,omitempty" doc:"as the manager or an admin, save the shipped rules and bot/defaults as wiki pages, where there are none, to be edited"`
}

type rulesResult struct {
	Bots []builtRules `json:"bots" doc:"if any has a fault, the exit status is 1"`
}

type builtRules struct {
	Name         string   `json:"name"`
	Rules        []string `json:"rules,omitempty"`
	Skills       []string `json:"skills,omitempty"`
	Bytes        int      `json:"bytes" doc:"of its charter and rules"`
	Instructions string   `json:"instructions,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
	Fault        string   `json:"fault,omitempty" doc:"why none of its sessions can start"`
	Fix          string   `json:"fix,omitempty"`
}

func buildRules(ctx context.Context, call *tool.Call, in rulesInput) (rulesResult, error) {
	r, result := record.Of(call), rulesResult{Bots: []builtRules{}}
	library, err := fleet.OpenLibrary(ctx, r)
	if err != nil {
		return result, err
	}
	names := []string{in.Bot}
	if in.Bot == "" {
		names, err = fleet.Names(ctx, r)
	} else {
		_, err = fleet.Read(ctx, r, in.Bot)
	}
	if err == nil && in.Pages {
		err = savePages(ctx, call)
	}
	if err != nil {
		return result, err
	}
	for _, name := range names {
		built := builtRules{Name: name}
		b, err := fleet.Read(ctx, r, name)
		if b.Retired {
			continue
		} else if err == nil {
			err = built.compile(ctx, library, b, in.Show)
		}
		if err != nil {
			built.Fault, built.Fix = err.Error(), tool.FixOf(err)
		}
		result.Bots = append(result.Bots, built)
	}
	return result, nil
}

func (built *builtRules) compile(ctx context.Context, library fleet.Library, b fleet.Bot, show bool) error {
	built.Rules, built.Skills = library.Shared.RulesOf(b), library.Shared.SkillsOf(b)
	kit, err := library.Kit(ctx, b)
	if err != nil {
		return err
	}
	if built.Bytes = len(kit.Instructions); show {
		built.Instructions = kit.Instructions
	}
	if warning := kit.Warning(); warning != "" {
		built.Warnings = append(built.Warnings, warning)
	}
	for _, rule := range built.Rules {
		last, err := library.Record.Page(ctx, fleet.RulePrefix+rule)
		if err != nil {
			return err
		}
		if counted, err := library.Record.TrustedPage(ctx, last.Name); err != nil {
			return err
		} else if counted.Hash != last.Hash {
			built.Warnings = append(built.Warnings, fmt.Sprintf("the last version of %s does not count, since no admin sent it", last.Name))
		}
	}
	return nil
}

func savePages(ctx context.Context, call *tool.Call) error {
	if !fleet.Manages(call.Caller) {
		return tool.Errorf(tool.Refused, "only the manager or an admin may save the pages").WithFix("ocx rules build")
	}
	rules := shipped.Rules()
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		if err := fleet.AddRule(ctx, call, name, rules[name]); err != nil {
			return err
		}
	}
	return fleet.ChangeShared(ctx, call, func(*fleet.Shared) error { return nil })
}

func (r rulesResult) Failed() bool {
	return slices.ContainsFunc(r.Bots, func(b builtRules) bool { return b.Fault != "" })
}

func (r rulesResult) Show(p *tool.Page) {
	if len(r.Bots) == 0 {
		p.Line("There are no bots.")
	}
	for _, b := range r.Bots {
		p.Heading("%s", b.Name)
		if b.Fault != "" {
			p.Bad("%s", b.Fault)
			if b.Fix != "" {
				p.Next(b.Fix, "mend it")
			}
			continue
		}
		p.Field("Rules", strings.Join(b.Rules, ", "))
		p.Field("Skills", strings.Join(b.Skills, ", "))
		p.Field("Bytes", b.Bytes)
		for _, warning := range b.Warnings {
			p.Bad("Warning: %s.", warning)
		}
		if b.Instructions != "" {
			p.Text(b.Instructions)
		}
	}
}
