package bots

import (
	"context"
	"strings"

	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var (
	pauseTool = tool.Define(tool.Spec{
		Name: "pause", Group: group, Needs: managers, Changes: true,
		Doc: "Pause a bot, or one session. Its work is kept, and its mail waits." + needsYes,
	}, pause)
	unpauseTool = tool.Define(tool.Spec{
		Name: "unpause", Group: group, Needs: managers, Changes: true,
		Doc: "Let a paused bot or session go on with its conversation.",
	}, unpause)
	restartTool = tool.Define(tool.Spec{
		Name: "restart", Group: group, Needs: managers, Changes: true,
		Doc: "Start a bot's sessions, or one, again with their present settings. The conversation goes on, in a new checkout, and a limit of tokens begins anew. Nothing is stopped if the server would refuse the start." + needsYes,
	}, restart)
	retireTool = tool.Define(tool.Spec{
		Name: "retire", Group: group, Needs: managers, Changes: true,
		Doc: "End a bot or a session for good, and the runs under it. Its page and threads stay." + needsYes,
	}, retire)
)

type targetInput struct {
	Target string `json:"target" doc:"BOT, or BOT/SESSION"`
}

// split refuses BOT/, which is what a script makes of an empty name, and must not mean the whole bot.
func (in targetInput) split() (bot, session string, err error) {
	bot, session, cut := strings.Cut(in.Target, "/")
	if cut && session == "" {
		err = tool.Errorf(tool.Invalid, "%.64q names no session; write BOT, or BOT/SESSION", in.Target).WithFix("ocx roster %s", tool.Quote(bot))
	}
	return bot, session, err
}

func pause(ctx context.Context, call *tool.Call, in targetInput) (changed, error) {
	bot, session, err := in.split()
	if err != nil {
		return changed{}, err
	}
	return propose(ctx, call, bot, "pause "+in.Target, func(b *fleet.Bot) error {
		if session == "" {
			b.Paused = true
			return nil
		}
		return editSession(b, session, func(s *fleet.Session) { s.Paused = true })
	})
}

func unpause(ctx context.Context, call *tool.Call, in targetInput) (changed, error) {
	bot, session, err := in.split()
	if err != nil {
		return changed{}, err
	}
	if b, err := fleet.Read(ctx, record.Of(call), bot); err == nil {
		fleet.AwaitPause(ctx, record.Of(call), b)
	}
	return apply(ctx, call, bot, func(b *fleet.Bot) error {
		switch {
		case session == "":
			b.Paused = false
			return nil
		case b.Paused:
			return tool.Errorf(tool.Conflict, "all of %s is paused", bot).WithFix("ocx unpause %s", bot)
		}
		return editSession(b, session, func(s *fleet.Session) { s.Paused = false })
	})
}

type restartInput struct {
	targetInput
	Run string `json:"run,omitempty" doc:"replace only this run, unless that has been done; so the call is safe to repeat"`
}

func restart(ctx context.Context, call *tool.Call, in restartInput) (changed, error) {
	bot, session, err := in.split()
	if err != nil {
		return changed{}, err
	}
	only, err := runOf(ctx, call, in.Target, in.Run)
	if err != nil {
		return changed{}, err
	}
	if only.Hash != "" {
		_, session, _ = strings.Cut(only.Seat.Name, "/")
	}
	return propose(ctx, call, bot, "restart "+in.Target, func(b *fleet.Bot) error {
		if _, err := b.Session(session); err != nil && session != "" {
			return err
		}
		if superseded(only, b.Sessions[session]) {
			return nil
		}
		restarted := false
		for name, s := range b.Sessions {
			if b.Wanted(name) && (session == "" || name == session) {
				s.Restarts++
				s.Renewed = s.Restarts
				b.Sessions[name], restarted = s, true
			}
		}
		if !restarted {
			return tool.Errorf(tool.Conflict, "%s has no session that should be running", in.Target).WithFix("ocx unpause %s", in.Target)
		}
		return nil
	})
}

// runOf finds a run of a standing session of target, which is BOT or BOT/SESSION. With no name, it returns the zero Run.
func runOf(ctx context.Context, call *tool.Call, target, name string) (run record.Run, err error) {
	if name == "" {
		return run, nil
	}
	run, err = record.Of(call).Run(ctx, name)
	if err == nil && (run.Seat.Role != "" || !strings.HasPrefix(run.Seat.Name+"/", target+"/")) {
		err = tool.Errorf(tool.Invalid, "run %s is not of %.64s", protocol.Short(run.Hash), target).WithFix("ocx roster --json")
	}
	return run, err
}

// superseded reports whether another run has taken the place of one of a session's, or its page asks for that.
func superseded(run record.Run, s fleet.Session) bool {
	return run.Hash != "" && (run.Replaced || run.Seat.Restarts < s.Restarts)
}

func retire(ctx context.Context, call *tool.Call, in targetInput) (changed, error) {
	bot, session, err := in.split()
	if err != nil {
		return changed{}, err
	}
	return propose(ctx, call, bot, "retire "+in.Target, func(b *fleet.Bot) error {
		if b.Retired = b.Retired || session == ""; b.Retired || b.Sessions[session].Retired {
			return nil
		}
		return editSession(b, session, func(s *fleet.Session) { s.Retired = true })
	})
}
