package bots

import (
	"context"
	"maps"
	"slices"
	"strings"

	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

var (
	permissionAllow = tool.Define(tool.Spec{
		Name: "permission_allow", Group: group, Needs: anyBot, Changes: true,
		Doc: "Give a bot grants, programs, hosts or services, from each session's next start. A broad rule is refused." + needsYes,
	}, allow)
	permissionDisallow = tool.Define(tool.Spec{
		Name: "permission_disallow", Group: group, Needs: anyBot, Changes: true,
		Doc: "Take grants, programs, hosts or services from a bot. A running session keeps them until it is restarted." + needsYes,
	}, disallow)
	permissionApproval = tool.Define(tool.Spec{
		Name: "permission_approval", Group: group, Needs: anyBot, Changes: true,
		Doc: "Set what a bot or a session may do unasked, from its next start." + needsYes,
	}, setApproval)
)

type reachInput struct {
	Bot     string   `json:"bot" doc:"the bot"`
	Rule    []string `json:"rule,omitempty" doc:"a grant, such as Bash(gh pr merge:*)"`
	Program []string `json:"program,omitempty" doc:"one to find on the node"`
	Host    []string `json:"host,omitempty" doc:"one that it may reach, such as api.github.com"`
	Service []string `json:"service,omitempty" doc:"NAME=JSON, as a pattern has a service; to disallow, NAME"`
}

func (in reachInput) check(call *tool.Call) error {
	if len(slices.Concat(in.Rule, in.Program, in.Host, in.Service)) == 0 {
		return tool.Errorf(tool.Invalid, "give --rule, --program, --host or --service")
	}
	return mayTend(call, in.Bot)
}

func allow(ctx context.Context, call *tool.Call, in reachInput) (changed, error) {
	if err := in.check(call); err != nil {
		return changed{}, err
	}
	services := map[string]protocol.Service{}
	for _, written := range in.Service {
		var service protocol.Service
		name, text, _ := strings.Cut(written, "=")
		if err := protocol.DecodePage(text, &service); err != nil {
			return changed{}, tool.Errorf(tool.Invalid, `write a service as NAME={"url": …, "headers": {…}}: %w`, err)
		}
		services[name] = service
	}
	return propose(ctx, call, in.Bot, "allow "+in.Bot+" more", func(b *fleet.Bot) error {
		b.Allow, b.Programs, b.Hosts = with(b.Allow, in.Rule...), with(b.Programs, in.Program...), with(b.Hosts, in.Host...)
		if b.Services == nil {
			b.Services = map[string]protocol.Service{}
		}
		maps.Copy(b.Services, services)
		return nil
	})
}

func disallow(ctx context.Context, call *tool.Call, in reachInput) (changed, error) {
	if err := in.check(call); err != nil {
		return changed{}, err
	}
	return propose(ctx, call, in.Bot, "allow "+in.Bot+" less", func(b *fleet.Bot) error {
		b.Allow, b.Programs, b.Hosts = without(b.Allow, in.Rule), without(b.Programs, in.Program), without(b.Hosts, in.Host)
		maps.DeleteFunc(b.Services, func(name string, _ protocol.Service) bool { return slices.Contains(in.Service, name) })
		return nil
	})
}

type approvalInput struct {
	Target string `json:"target" doc:"BOT, or BOT/SESSION"`
	Level  string `json:"level" choices:"ask,auto,dangerously-skip" doc:"ask: each prompt is a question; auto: the harness judges; dangerously-skip: only the sandbox limits it"`
	Temps  bool   `json:"temps,omitempty" doc:"set the ceiling for the bot's temporary sessions, which are never above their maker either"`
}

func setApproval(ctx context.Context, call *tool.Call, in approvalInput) (changed, error) {
	bot, session := targetInput{in.Target}.split()
	if err := mayTend(call, bot); err != nil {
		return changed{}, err
	}
	return propose(ctx, call, bot, "set an approval level of "+in.Target, func(b *fleet.Bot) error {
		switch {
		case in.Temps && session != "":
			return tool.Errorf(tool.Invalid, "the ceiling is the whole bot's").WithFix("ocx permission approval %s %s --temps", bot, in.Level)
		case in.Temps:
			b.TempApproval = in.Level
		case session == "":
			b.Approval = in.Level
		default:
			return editSession(b, session, func(s *fleet.Session) { s.Approval = in.Level })
		}
		return nil
	})
}
