// Package bots holds the tools that make, change and list a fleet of bots. Each is an edit of a bot's
// page, or a look at its runs: package fleet has the design.
package bots

import (
	"context"
	"strings"

	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

const group = "Bots"

// needsYes ends the doc of each tool that proposes.
const needsYes = " From anyone but an admin, this asks for an admin's yes."

// The letters that the tools need.
const (
	managers = "aM"
	anyBot   = "aMR" // A bot holds R. The tool says what else it takes.
)

// Tools returns the tools of the fleet's core, in the order in which they are listed.
func Tools() []*tool.Tool {
	return []*tool.Tool{
		fleetInit, fleetUp, Roster, botCreate, botChange, sessionAdd, sessionChange, sessionClear, sessionCompact, sessionAnswer,
		pauseTool, unpauseTool, restartTool, retireTool, permissionAllow, permissionDisallow, permissionApproval, permissionRole, permissionAsk,
		messageSend, messageCheck, tempMake, tempRetire, tempRoles,
	}
}

// changed is the result of every tool that changes a bot.
type changed struct {
	fleet.Outcome
	URL string `json:"url,omitempty" doc:"of the question"`
}

func resultOf(call *tool.Call, out fleet.Outcome) changed {
	if out.Question == "" {
		return changed{Outcome: out}
	}
	return changed{out, record.Place{ID: out.Question}.URL(call.URL)}
}

// propose makes a change that needs an admin's yes.
func propose(ctx context.Context, call *tool.Call, bot, what string, edit func(*fleet.Bot) error) (changed, error) {
	out, err := fleet.Propose(ctx, call, bot, what, edit)
	return resultOf(call, out), err
}

// apply makes a change that needs none.
func apply(ctx context.Context, call *tool.Call, bot string, edit func(*fleet.Bot) error) (changed, error) {
	out, err := fleet.Apply(ctx, call, bot, edit)
	return resultOf(call, out), err
}

func (c changed) Show(p *tool.Page) {
	if c.Question != "" {
		p.Good("Asked %s. The change to %s is made when an admin says yes.", c.For, c.Bot)
		p.Link(c.URL)
		p.Next("ocx post "+protocol.Short(c.Question)+" Yes --decision", "as an admin, agree to it")
		return
	}
	p.Good("The page of %s is as you asked.", c.Bot)
	showMoves(p, c.Moves)
	p.Next("ocx roster "+c.Bot, "see how it is")
}

func showMoves(p *tool.Page, moves []fleet.Move) {
	for _, m := range moves {
		if m.Why == "" {
			p.Line("%s: %s run %s.", m.Session, m.Did, protocol.Short(m.Run))
			continue
		}
		p.Bad("%s is not started: %s", m.Session, m.Why)
		if m.Fix != "" {
			p.Next(m.Fix, "mend that")
		}
		p.Next("ocx fleet up", "then start it")
	}
}

// seated returns the caller's run, if that is one of the fleet's.
func seated(ctx context.Context, call *tool.Call) (run record.Run, err error) {
	if call.Caller.Run != "" {
		run, err = record.Of(call).Run(ctx, call.Caller.Run)
	}
	if err == nil && run.Seat.Name == "" {
		err = tool.Errorf(tool.Refused, "only a bot's session can do that, from inside its run")
	}
	return run, err
}

// editSession edits a session that exists.
func editSession(b *fleet.Bot, name string, edit func(*fleet.Session)) error {
	if _, err := b.Session(name); err != nil {
		return err
	}
	s := b.Sessions[name]
	edit(&s)
	b.Sessions[name] = s
	return nil
}

// prose returns a text as the fleet keeps it, however it was saved.
func prose(text string) string {
	return strings.TrimSpace(protocol.Printable(textfile.Unmarked(text)))
}
