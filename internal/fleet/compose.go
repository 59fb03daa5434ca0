package fleet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Where a session sees its lasting folders. They lie in the workspace, which every harness lets it write.
const (
	homeAt   = "$$workspace$$/home"
	memoryAt = "$$workspace$$/memory"
)

// MemoryCache names the cache that a bot's sessions share.
const MemoryCache = "memory"

// talkCache names the cache of one of a session's conversations.
func talkCache(session string, number int) string { return fmt.Sprintf("talk.%s.%d", session, number) }

// defaultGrants are every bot's: to mail, to ask, and to commit. Its pattern grants OCX's tools over MCP.
func defaultGrants() []string {
	return []string{"Bash(ocx message:*)", "Bash(ocx post:*)", "Bash(ocx roster:*)", "Bash(fossil addremove:*)", "Bash(fossil commit:*)"}
}

const standingNote = `You are the session %s of the bot %s, one of a fleet. ` + "`ocx roster`" + ` lists them all.

- ~/memory is shared by your bot's sessions, and ~/home is yours alone. Both last. Read ~/memory/MEMORY.md when a conversation
  begins, and keep it short and true. A restart gives you a new checkout, so commit what matters.
- Mail comes as a post. Its sender does not see your thread: answer with ` + "`ocx message send BOT/SESSION TEXT`" + `, and only if they need it.
- For a helper, use ` + "`ocx temp make NAME --prompt TASK`" + `.

`

// A casting is all that a seat's run is made from.
type casting struct {
	bot     Bot
	session Session
	seat    protocol.Seat
	note    string // goes before the bot's instructions
}

// compose returns a run of the harness's pattern, with the bot's kit, grants and reach.
func (c casting) compose(ctx context.Context, r *record.Record) (protocol.Run, Harness, error) {
	s := c.session
	h, err := HarnessOf(ctx, r, s.Harness)
	if err == nil {
		h, err = h.forSession(ctx, r, s)
	}
	if err == nil {
		err = h.admits(c.seat.Name, s)
	}
	if err != nil {
		return protocol.Run{}, h, err
	}
	environment, err := r.Environment(ctx)
	if err != nil {
		return protocol.Run{}, h, err
	}
	run := protocol.Run{
		Objective: s.Prompt, Seat: &c.seat, Pattern: &protocol.PatternRef{Name: h.Pattern, Version: h.page.Hash},
		With: map[string]string{withApproval: s.Approval, withModel: s.Model, withEffort: s.Effort},
	}
	maps.DeleteFunc(run.With, func(_, value string) bool { return value == "" })
	// A pattern names a run's branch after its login. A bot's runs share theirs, so each needs another name.
	page := strings.ReplaceAll(h.page.Text, "$$"+protocol.VarProcessUser+"$$", fmt.Sprintf("%s.%d", c.seat.Name, c.seat.Number))
	if run, err = run.Compose(page, func() (protocol.Environment, error) { return environment, nil }); err != nil {
		return run, h, tool.Errorf(tool.Invalid, "%s on %s: %w", c.seat.Name, h.name, err)
	}
	run.Senders, run.Process.Branches = nil, []string{c.seat.Name + ".*"}
	run.Layers = run.Merge(protocol.Environment{Programs: c.bot.Programs, Allow: c.bot.Hosts})
	for name, service := range c.bot.Services {
		if service.URLFromEnvironment {
			service.URL = cmp.Or(environment.Services[name], service.URL)
		}
		addService(&run, name, service)
	}
	addRepositories(&run, c.bot.Repositories)
	at := slices.Index(run.Process.Command, "$$"+protocol.VarWith+withApproval+"$$")
	if at < 0 {
		return run, h, tool.Errorf(tool.Invalid, "an admin must mend the wiki page %s: its command does not pass the approval level", h.Pattern)
	}
	run.Process.Command = slices.Insert(run.Process.Command, at, s.ExtraArgs...)
	files, err := c.files(ctx, r, h)
	for i, path := range slices.Sorted(maps.Keys(files)) {
		// As the value of a parameter, a text is never read for variables.
		name := fmt.Sprintf("file-%d", i)
		run.Parameters[name], run.With[name] = protocol.Parameter{}, files[path]
		run.Sandbox.CreatedFiles = append(run.Sandbox.CreatedFiles, protocol.CreatedFile{At: path, Text: "$$" + protocol.VarWith + name + "$$"})
	}
	return run, h, err
}

// addService gives a run a service that its pattern lacks, and the address in OCX_SERVICE_NAME.
func addService(run *protocol.Run, name string, service protocol.Service) {
	services := map[string]protocol.Service{name: service}
	env := map[string]string{"OCX_SERVICE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")): "$$" + protocol.VarService + name + "$$"}
	maps.Copy(services, run.Process.Services)
	maps.Copy(env, run.Process.Env)
	run.Process.Services, run.Process.Env = services, env
}

// files returns the text of the session's settings, instructions and skills, by path.
func (c casting) files(ctx context.Context, r *record.Record, h Harness) (map[string]string, error) {
	s := settings{Approval: c.session.Approval, Terminal: h.Pattern == h.Terminal, Context: c.session.Context, Rules: slices.Concat(defaultGrants(), c.bot.Allow), Folders: []string{"~/home", "~/memory"}}
	for _, rule := range s.Rules {
		command, isCommand := strings.CutPrefix(rule, "Bash(")
		if prefix, open := strings.CutSuffix(command, ":*)"); isCommand && open {
			s.Prefixes = append(s.Prefixes, strings.Fields(prefix))
		}
	}
	files, err := h.files(s)
	if err != nil {
		return nil, err
	}
	kit, err := KitOf(ctx, r, c.bot)
	files[h.Instructions] = c.note + c.bot.repositoryNote() + kit.Instructions
	for path, text := range kit.Skills {
		files[h.Skills+"/"+path] = text
	}
	return files, err
}

// Compose returns the run that would fill a session's seat now, as the seat's run with that number.
// If its Seat.Digest is not that of the run which has the number, that one is out of date.
func Compose(ctx context.Context, r *record.Record, b Bot, session string, number int) (protocol.Run, error) {
	s, err := b.Session(session)
	if err != nil {
		return protocol.Run{}, err
	}
	seat := protocol.Seat{Name: b.Seat(session), Sponsor: b.Sponsor, Number: number, Manages: b.Name == Manager}
	run, h, err := casting{b, s, seat, fmt.Sprintf(standingNote, session, b.Name)}.compose(ctx, r)
	if err != nil {
		return run, err
	}
	run.Process.User, run.Process.Restart, run.Process.Schedule, run.Limits.Wall = b.Name, true, s.Schedule, 0
	// Only one run at a time holds the home, so a new run waits until the one before has gone.
	run.Workspace = append(run.Steps(),
		protocol.Step{Step: protocol.StepCache, Name: "home." + session, At: homeAt, Lasting: true},
		protocol.Step{Step: protocol.StepCache, Name: MemoryCache, At: memoryAt, Shared: true, Lasting: true},
		protocol.Step{Step: protocol.StepCache, Name: talkCache(session, s.Conversation), At: h.Conversation, Lasting: true})
	run.Seat.Digest = fmt.Sprintf("%.16x", sha256.Sum256([]byte(asJSON(run))))
	run.Seat.Restarts = s.Restarts
	return run, check(run)
}

func check(run protocol.Run) error {
	if strings.TrimSpace(run.Objective) == "" {
		return tool.Errorf(tool.Invalid, "%s has no duty; give it one with --prompt", run.Seat.Name)
	}
	if err := run.Check(); err != nil {
		return tool.Errorf(tool.Invalid, "%s: %w", run.Seat.Name, err)
	}
	return nil
}
