package bots

import (
	"cmp"
	"context"
	"reflect"

	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

var sessionAdd = tool.Define(tool.Spec{
	Name: "session_add", Group: group, Needs: managers, Changes: true,
	Doc: "Give a bot another session, and start it. It shares the bot's memory, and has a conversation and a thread of its own." + needsYes,
}, addSession)

var sessionChange = tool.Define(tool.Spec{
	Name: "session_change", Group: group, Needs: managers, Changes: true,
	Doc: "Change a session, from its next start. A new harness means a new conversation, and resets each setting that you do not give." + needsYes,
}, changeSession)

// unset is the value that gives a setting back to the harness.
const unset = "default"

type sessionInput struct {
	Bot      string   `json:"bot" doc:"the bot"`
	Name     string   `json:"name" doc:"the session"`
	Prompt   string   `json:"prompt,omitempty" text:"true" doc:"its duty, which it is given at each start"`
	Harness  string   `json:"harness,omitempty" doc:"by default, the bot's"`
	Model    string   `json:"model,omitempty" doc:"a name, or default"`
	Effort   string   `json:"effort,omitempty" doc:"one that the harness knows, or default"`
	Context  int      `json:"context,omitempty" doc:"the size of its context, in tokens"`
	Terminal string   `json:"terminal,omitempty" choices:"on,off" doc:"on: one long process that a person can attach to; off, the default: a process for each post"`
	ExtraArg []string `json:"extra_arg,omitempty" doc:"--FLAG=VALUE, if the harness lists it as safe; these replace the old ones, and default leaves none"`
}

// onto returns s with the settings that were given.
func (in sessionInput) onto(s fleet.Session) fleet.Session {
	pick := func(given, old string) string {
		if given == unset {
			return ""
		}
		return cmp.Or(given, old)
	}
	s.Prompt, s.Harness, s.Context = cmp.Or(prose(in.Prompt), s.Prompt), cmp.Or(in.Harness, s.Harness), cmp.Or(in.Context, s.Context)
	s.Model, s.Effort = pick(in.Model, s.Model), pick(in.Effort, s.Effort)
	if in.Terminal != "" {
		s.Terminal = in.Terminal == "on"
	}
	if len(in.ExtraArg) > 0 {
		s.ExtraArgs = without(fleet.Union(in.ExtraArg), []string{unset})
	}
	return s
}

func addSession(ctx context.Context, call *tool.Call, in sessionInput) (changed, error) {
	return propose(ctx, call, in.Bot, "add the session "+in.Bot+"/"+in.Name, func(b *fleet.Bot) error {
		switch old, exists := b.Sessions[in.Name]; {
		case old.Retired:
			return tool.Errorf(tool.Conflict, "%s is retired; choose another name", b.Seat(in.Name))
		case exists && !reflect.DeepEqual(in.onto(old), old):
			return tool.Errorf(tool.Conflict, "%s exists, and is not as you describe", b.Seat(in.Name)).WithFix("ocx session change %s %s", b.Name, in.Name)
		default:
			b.Sessions[in.Name] = in.onto(old)
		}
		return fleet.CheckName(in.Name)
	})
}

func changeSession(ctx context.Context, call *tool.Call, in sessionInput) (changed, error) {
	return propose(ctx, call, in.Bot, "change the session "+in.Bot+"/"+in.Name, func(b *fleet.Bot) error {
		return editSession(b, in.Name, func(s *fleet.Session) {
			if in.Harness != "" && in.Harness != cmp.Or(s.Harness, b.Harness) {
				*s = s.Afresh()
			}
			*s = in.onto(*s)
		})
	})
}

var sessionClear = tool.Define(tool.Spec{
	Name: "session_clear", Group: group, Needs: anyBot, Changes: true,
	Doc: "Give a session a new conversation, and its objective again. Its thread stays, and so do a run's files and a bot's mail, home and memory. A session that clears itself finishes its turn first.",
}, clearSession)

// whichSession is the input of a tool that tends one.
type whichSession struct {
	Bot  string `json:"bot" doc:"the bot"`
	Name string `json:"name" doc:"the session"`
}

func (in whichSession) seat() string { return in.Bot + "/" + in.Name }

type clearInput struct {
	anySession
	Run string `json:"run,omitempty" doc:"of a bot: clear only this run, unless it has been replaced; so the call is safe to repeat. A session that clears itself means its own"`
}

type clearResult struct {
	changed
	order
	Cleared bool `json:"cleared,omitempty" doc:"of a run, at a command line: its node has confirmed it"`
}

func clearSession(ctx context.Context, call *tool.Call, in clearInput) (clearResult, error) {
	if in.Name == "" {
		given, err := give(ctx, call, in.anySession, protocol.Clear)
		return clearResult{order: given}, err
	}
	outcome, err := clearBot(ctx, call, whichSession(in.anySession), in.Run)
	return clearResult{changed: outcome}, err
}

func (r *clearResult) Follow(ctx context.Context, call *tool.Call, remote tool.Remote, _ clearInput) (err error) {
	r.Cleared, err = r.await(ctx, call, remote, protocol.Clear)
	return err
}

func (r clearResult) Show(p *tool.Page) {
	if r.Run == "" {
		r.changed.Show(p)
		return
	}
	r.show(p, protocol.Clear, r.Cleared)
}

// clearBot replaces a session's run, so that a bot's page alone says which conversation it has.
func clearBot(ctx context.Context, call *tool.Call, in whichSession, run string) (changed, error) {
	if err := fleet.MayTend(ctx, call, in.Bot); err != nil {
		return changed{}, err
	}
	if own, err := seated(ctx, call); err == nil && own.Seat.Name == in.seat() {
		run = cmp.Or(run, own.Hash)
	}
	only, err := runOf(ctx, call, in.seat(), run)
	if err != nil {
		return changed{}, err
	}
	return apply(ctx, call, in.Bot, func(b *fleet.Bot) error {
		return editSession(b, in.Name, func(s *fleet.Session) {
			if !superseded(only, *s) {
				s.Conversation, s.Restarts = s.Conversation+1, s.Restarts+1
			}
		})
	})
}
