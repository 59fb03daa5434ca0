package orca

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"ocx/internal/fleet"
	"ocx/internal/fleet/grant"
)

// kitManager is the kit's own manager, whose charter is all about the kit's commands.
const kitManager = "bot-father"

// waitingDuty is for a session that was given none.
const waitingDuty = "Wait for mail, and do what it asks within your charter."

func (r *reader) readBot(home string) {
	where, faults := home+"/bot.yaml", len(r.faults)
	var file botFile
	if len(r.entries(home)) == 0 || !r.decode(where, &file) {
		if len(r.faults) == faults {
			r.LeaveOut("%s: it has no bot.yaml", home)
		}
		return
	}
	name := strings.ToLower(cmp.Or(file.Name, path.Base(home)))
	if name == kitManager || name == fleet.Manager {
		r.LeaveOut("%s: OCX has a manager of its own. To make it: ocx fleet init --harness %s", home, cmp.Or(file.Harness, "claude"))
		return
	}
	if _, twice := r.Bots[name]; twice || file.Harness == "" {
		r.fail(fmt.Errorf("%s: give the bot a harness, and a name that no other has", where))
	}
	r.unknown(where, file.Rest)
	b := fleet.Bot{
		Harness: strings.ToLower(file.Harness), Charter: strings.TrimSpace(file.Charter), Paused: file.Paused, TempApproval: strings.ToLower(file.TempApproval),
		Rules: r.rules(where, file.Rules), Skills: r.skills(where, file.Skills), Allow: r.grants(where, file.Allow),
		Sessions: map[string]fleet.Session{}, TempRoles: map[string]fleet.Role{},
	}
	for _, role := range slices.Sorted(maps.Keys(file.TempRoles)) {
		e := file.TempRoles[role]
		r.unknown(where+", role "+role, e.Rest)
		b.TempRoles[strings.ToLower(role)] = fleet.Role{Harness: strings.ToLower(e.Harness), Model: e.Model, Effort: strings.ToLower(e.Effort), Cap: e.Cap}
	}
	for _, session := range slices.Sorted(maps.Keys(file.Sessions)) {
		if _, twice := b.Sessions[strings.ToLower(session)]; twice {
			r.fail(fmt.Errorf("%s: two sessions are named %s", where, session))
		}
		b.Sessions[strings.ToLower(session)] = r.session(home, where+", session "+session, file.Sessions[session])
	}
	r.Bots[name], r.Homes[name] = b, home
	r.decode(home+"/sessions.yaml", &book{}) // It is used later, but must not fail then.
	if len(r.entries(home+"/work")) > 0 {
		r.LeaveOut("%s/work: a session works in a checkout, so commit what it needs", home)
	}
}

func (r *reader) session(home, where string, e sessionEntry) fleet.Session {
	r.unknown(where, e.Rest)
	if e.WorkDir != "" {
		r.LeaveOut("%s: work_dir, since a session works in a checkout of its own", where)
	}
	if e.PromptFile != "" && e.Prompt != "" {
		r.fail(fmt.Errorf("%s: give only one of prompt and prompt_file", where))
	} else if e.PromptFile != "" {
		var err error
		if e.Prompt, err = r.text(path.Join(home, e.PromptFile)); err != nil {
			r.fail(fmt.Errorf("%s: prompt_file must be a path from the bot's folder, to a file within the fleet's: %w", where, err))
		}
	}
	return fleet.Session{
		Prompt: cmp.Or(strings.TrimSpace(e.Prompt), waitingDuty), Harness: strings.ToLower(e.Harness), Model: e.Model, Effort: strings.ToLower(e.Effort),
		Context: int(e.Context), Approval: strings.ToLower(e.Approval), ExtraArgs: joinValues(e.ExtraArgs), Paused: e.Paused,
	}
}

// joinValues writes each option and its value as one argument, which is how a harness lists the safe ones.
func joinValues(written list) (args []string) {
	if len(written) == 1 {
		written = strings.Fields(written[0])
	}
	for _, arg := range written {
		if last := len(args) - 1; last >= 0 && !strings.HasPrefix(arg, "-") && !strings.Contains(args[last], "=") {
			args[last] += "=" + arg
		} else {
			args = append(args, arg)
		}
	}
	return args
}

func (r *reader) grants(where string, written list) (rules []string) {
	for _, rule := range fleet.Union(written) {
		words := strings.FieldsFunc(strings.ToLower(rule), func(c rune) bool { return strings.ContainsRune(` ()/:"'{}$`, c) })
		if slices.ContainsFunc(words, func(w string) bool { return w == "obk" || w == "obk_cli" || w == "orca" || w == "orca-bot-kit" }) {
			r.LeaveOut("%s: the grant %s, which is for the kit's own commands", where, rule)
		} else if err := grant.Check(rule); err != nil {
			r.LeaveOut("%s: %v", where, err)
		} else {
			rules = append(rules, rule)
		}
	}
	return rules
}
