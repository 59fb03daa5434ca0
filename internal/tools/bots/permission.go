package bots

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

var (
	permissionAllow = tool.Define(tool.Spec{
		Name: "permission_allow", Group: group, Needs: anyBot, Changes: true,
		Doc: "Give a bot grants, programs, hosts, services or further repositories, from each session's next start. A broad rule is refused." + needsYes,
	}, allow)
	permissionDisallow = tool.Define(tool.Spec{
		Name: "permission_disallow", Group: group, Needs: anyBot, Changes: true,
		Doc: "Take grants, programs, hosts, services or further repositories from a bot. A running session keeps them until it is restarted." + needsYes,
	}, disallow)
	permissionApproval = tool.Define(tool.Spec{
		Name: "permission_approval", Group: group, Needs: anyBot, Changes: true,
		Doc: "Set what a bot or a session may do unasked, from its next start." + needsYes,
	}, setApproval)
	permissionRole = tool.Define(tool.Spec{
		Name: "permission_role", Group: group, Needs: anyBot, Changes: true,
		Doc: "Set a role in which a bot may make temporary sessions, in place of any of that name." + needsYes,
	}, setRole)
)

type reachInput struct {
	Bot        string   `json:"bot" doc:"the bot"`
	Rule       []string `json:"rule,omitempty" doc:"a grant, such as Bash(gh pr merge:*)"`
	Program    []string `json:"program,omitempty" doc:"one to find on the node"`
	Host       []string `json:"host,omitempty" doc:"one that it may reach, such as api.github.com"`
	Service    []string `json:"service,omitempty" doc:"NAME=JSON, as a pattern has a service; to disallow, NAME"`
	Repository []string `json:"repository,omitempty" doc:"one to clone into ~/home/NAME: NAME=URL for git, or NAME=JSON with url, headers and fossil; to disallow, NAME"`
}

func (in reachInput) check(ctx context.Context, call *tool.Call) error {
	if len(slices.Concat(in.Rule, in.Program, in.Host, in.Service, in.Repository)) == 0 {
		return tool.Errorf(tool.Invalid, "give --rule, --program, --host, --service or --repository")
	}
	return fleet.MayTend(ctx, call, in.Bot)
}

func allow(ctx context.Context, call *tool.Call, in reachInput) (changed, error) {
	if err := in.check(ctx, call); err != nil {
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
	repositories := map[string]fleet.Repository{}
	for _, written := range in.Repository {
		var repository fleet.Repository
		name, text, _ := strings.Cut(written, "=")
		if strings.HasPrefix(text, "http") {
			repository.URL = text
		} else if err := protocol.DecodePage(text, &repository); err != nil {
			return changed{}, tool.Errorf(tool.Invalid, `write a repository as NAME=https://…, or NAME={"url": …, "headers": {…}, "fossil": true}: %w`, err)
		}
		repositories[name] = repository
	}
	return propose(ctx, call, in.Bot, "allow "+in.Bot+" more", func(b *fleet.Bot) error {
		b.Allow, b.Programs, b.Hosts = fleet.Union(b.Allow, in.Rule), fleet.Union(b.Programs, in.Program), fleet.Union(b.Hosts, in.Host)
		b.Services, b.Repositories = overlay(b.Services, services), overlay(b.Repositories, repositories)
		return nil
	})
}

// overlay returns a new map with the entries of both, of which those of top win.
func overlay[V any](base, top map[string]V) map[string]V {
	both := map[string]V{}
	maps.Copy(both, base)
	maps.Copy(both, top)
	return both
}

// disallowResult names what was not there to take. That is no error, so that the command can be repeated,
// but a misspelt grant must not seem to be gone.
type disallowResult struct {
	changed
	NotHeld []string `json:"not_held,omitempty" doc:"those that the bot did not have"`
}

func (r disallowResult) Show(p *tool.Page) {
	for _, item := range r.NotHeld {
		p.Note("%s has no %q to take away.", r.Bot, item)
	}
	r.changed.Show(p)
}

func disallow(ctx context.Context, call *tool.Call, in reachInput) (result disallowResult, err error) {
	if err := in.check(ctx, call); err != nil {
		return result, err
	}
	var notHeld []string
	result.changed, err = propose(ctx, call, in.Bot, "allow "+in.Bot+" less", func(b *fleet.Bot) error {
		notHeld = slices.Concat(without(in.Rule, b.Allow), without(in.Program, b.Programs), without(in.Host, b.Hosts),
			without(in.Service, slices.Collect(maps.Keys(b.Services))), without(in.Repository, slices.Collect(maps.Keys(b.Repositories))))
		b.Allow, b.Programs, b.Hosts = without(b.Allow, in.Rule), without(b.Programs, in.Program), without(b.Hosts, in.Host)
		maps.DeleteFunc(b.Services, func(name string, _ protocol.Service) bool { return slices.Contains(in.Service, name) })
		maps.DeleteFunc(b.Repositories, func(name string, _ fleet.Repository) bool { return slices.Contains(in.Repository, name) })
		return nil
	})
	result.NotHeld = notHeld
	return result, err
}

type approvalInput struct {
	Target string `json:"target" doc:"BOT, or BOT/SESSION"`
	Level  string `json:"level" choices:"ask,auto,dangerously-skip" doc:"ask: each prompt is a question; auto: the harness judges; dangerously-skip: only the sandbox limits it"`
	Temps  bool   `json:"temps,omitempty" doc:"set the ceiling for the bot's temporary sessions, which are never above their maker either"`
}

func setApproval(ctx context.Context, call *tool.Call, in approvalInput) (changed, error) {
	bot, session, err := targetInput{in.Target}.split()
	if err := cmp.Or(err, fleet.MayTend(ctx, call, bot)); err != nil {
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

type roleInput struct {
	Bot     string `json:"bot" doc:"the bot"`
	Name    string `json:"name" doc:"the role"`
	Harness string `json:"harness,omitempty" doc:"by default, the maker's"`
	Model   string `json:"model,omitempty" doc:"by default, the harness picks"`
	Effort  string `json:"effort,omitempty" doc:"by default, the harness picks"`
	Cap     int    `json:"cap,omitempty" doc:"how many one session may have at once; by default 3"`
	Wall    string `json:"wall,omitempty" doc:"how long each may last, such as 30m; by default 4h"`
	Remove  bool   `json:"remove,omitempty" doc:"take the role away; its sessions go on"`
}

func setRole(ctx context.Context, call *tool.Call, in roleInput) (changed, error) {
	if err := fleet.MayTend(ctx, call, in.Bot); err != nil {
		return changed{}, err
	}
	role := fleet.Role{Harness: in.Harness, Model: in.Model, Effort: in.Effort, Cap: in.Cap}
	if in.Wall != "" {
		if err := json.Unmarshal([]byte(strconv.Quote(in.Wall)), &role.Wall); err != nil {
			return changed{}, tool.Errorf(tool.Invalid, "--wall: %w", err)
		}
	}
	return propose(ctx, call, in.Bot, "set a role of "+in.Bot, func(b *fleet.Bot) error {
		if b.TempRoles = overlay(b.TempRoles, map[string]fleet.Role{in.Name: role}); in.Remove {
			delete(b.TempRoles, in.Name)
		}
		return nil
	})
}
