package bots

import (
	"cmp"
	"context"
	"slices"

	"ocx/internal/fleet"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var botCreate = tool.Define(tool.Spec{
	Name: "bot_create", Group: group, Needs: managers, Changes: true,
	Doc: "Make a bot: a login, and the page that says what it is for. With a prompt, its session main starts at once." + needsYes,
}, createBot)

type createInput struct {
	Name    string   `json:"name" doc:"the bot's, which is also its login"`
	Harness string   `json:"harness" arg:"flag" doc:"the agent program that it runs on"`
	Charter string   `json:"charter,omitempty" text:"true" doc:"what it is for, and what it must leave alone"`
	Prompt  string   `json:"prompt,omitempty" doc:"the duty of its first session"`
	Allow   []string `json:"allow,omitempty" doc:"a grant, as for permission allow"`
	Node    string   `json:"node,omitempty" doc:"where it lives; by default, the first of the environment's nodes"`
}

func createBot(ctx context.Context, call *tool.Call, in createInput) (changed, error) {
	h, harnessErr := fleet.HarnessOf(ctx, record.Of(call), in.Harness)
	sponsor, err := fleet.Sponsor(ctx, call)
	if err = cmp.Or(fleet.CheckName(in.Name), harnessErr, err); err != nil {
		return changed{}, err
	}
	charter, prompt := prose(in.Charter), prose(in.Prompt)
	return propose(ctx, call, in.Name, "create the bot "+in.Name, func(b *fleet.Bot) error {
		if b.Version != 0 {
			same := !b.Retired && b.Harness == in.Harness && b.Charter == charter && (prompt == "" || b.Sessions[fleet.Main].Prompt == prompt)
			if !same || len(fleet.Union(b.Allow, in.Allow)) > len(b.Allow) {
				return tool.Errorf(tool.Conflict, "the bot %s exists, and is not as you describe", b.Name).WithFix("%s", in.instead(*b))
			}
			return nil
		}
		b.Version, b.Sponsor, b.Harness, b.Approval = fleet.Version, sponsor, in.Harness, h.DefaultApproval()
		b.Charter, b.Allow, b.Node = charter, fleet.Union(in.Allow), in.Node
		if prompt != "" {
			b.Sessions[fleet.Main] = fleet.Session{Prompt: prompt}
		}
		return nil
	})
}

// instead returns the command that makes a bot which exists more like the one described.
func (in createInput) instead(b fleet.Bot) string {
	switch {
	case b.Retired:
		return "ocx bot create NAME --harness " + in.Harness
	case b.Harness != in.Harness:
		return "ocx bot change " + b.Name + " --harness " + in.Harness
	case b.Charter != prose(in.Charter):
		return "ocx bot change " + b.Name + " --charter TEXT"
	}
	return "ocx roster " + b.Name
}

var botChange = tool.Define(tool.Spec{
	Name: "bot_change", Group: group, Needs: managers, Changes: true,
	Doc: "Change a bot's charter, harness, rules or node. It holds from each session's next start." + needsYes,
}, changeBot)

type changeInput struct {
	Name     string   `json:"name" doc:"the bot"`
	Charter  string   `json:"charter,omitempty" text:"true" doc:"in place of the old one"`
	Harness  string   `json:"harness,omitempty" doc:"each session that has none of its own gets a new conversation"`
	AddRule  []string `json:"add_rule,omitempty" doc:"the name of a page under rule/"`
	DropRule []string `json:"drop_rule,omitempty" doc:"one of the bot's own rules"`
	Node     string   `json:"node,omitempty" doc:"its conversations and memory stay behind on the old one"`
}

func changeBot(ctx context.Context, call *tool.Call, in changeInput) (changed, error) {
	if prose(in.Charter)+in.Harness+in.Node == "" && len(in.AddRule)+len(in.DropRule) == 0 {
		return changed{}, tool.Errorf(tool.Invalid, "say what to change").WithFix("ocx bot change %s --charter TEXT", tool.Quote(in.Name))
	}
	return propose(ctx, call, in.Name, "change the bot "+in.Name, func(b *fleet.Bot) error {
		if in.Harness != "" && in.Harness != b.Harness {
			for name, s := range b.Sessions {
				if s.Harness == "" {
					b.Sessions[name] = s.Afresh()
				}
			}
		}
		b.Charter, b.Harness, b.Node = cmp.Or(prose(in.Charter), b.Charter), cmp.Or(in.Harness, b.Harness), cmp.Or(in.Node, b.Node)
		b.Rules = without(fleet.Union(b.Rules, in.AddRule), in.DropRule)
		return nil
	})
}

func without(set, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(set), func(item string) bool { return slices.Contains(unwanted, item) })
}
