package record

import (
	"context"
	"fmt"
	"slices"

	"ocx/internal/pool"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// An Obstacle keeps a run from going on until a person acts.
type Obstacle struct {
	Run string `json:"run"`
	Why string `json:"why" doc:"words that go on from \"Run HASH\""`
	Fix string `json:"fix" doc:"what mends it"`
}

// Stranded reports whether a run waits for a machine that is gone, silent, short of disk space or without a program.
// A run that is paused, or is to be started by hand, waits for a person instead.
func (p Placement) Stranded(run Run) (Obstacle, bool) {
	_, waits := p.waiting[run.Hash]
	switch {
	case run.State.Phase == protocol.Running:
		return p.strandedWhileRunning(run)
	case waits && !run.ByHand():
		return p.strandedWhileWaiting(run)
	}
	return Obstacle{}, false
}

func (p Placement) strandedWhileRunning(run Run) (Obstacle, bool) {
	if _, silent := p.Silent(run); silent {
		return p.awaitsSilent(run, run.State.Clone), true
	}
	if m, frozen := p.Frozen(run); frozen {
		return awaitsRoom(run, m), true
	}
	return Obstacle{}, false
}

// Frozen reports whether a run is running on a machine whose disk is full, and returns that machine.
func (p Placement) Frozen(run Run) (pool.Machine, bool) {
	m, known := p.machine(run.Node, run.State.Clone)
	return m, known && run.State.Phase == protocol.Running && !m.Quiet && m.Disk.Full
}

func (p Placement) strandedWhileWaiting(run Run) (Obstacle, bool) {
	members := p.pools[run.Node]
	for _, m := range members.Unsure(p.waiting[run.Hash]) {
		if m.Quiet {
			return p.awaitsSilent(run, m.Clone), true
		}
	}
	if clone := run.State.Clone; clone != "" {
		m, known := p.machine(run.Node, clone)
		if !known || m.Quiet {
			return p.awaitsSilent(run, clone), true
		}
		members = pool.Pool{m}
	}
	if program := members.Missing(p.waiting[run.Hash]); program != "" {
		return Obstacle{
			Run: run.Hash,
			Why: fmt.Sprintf("waits for a machine that has the program %s: none of %s does", program, run.Node),
			Fix: "install " + program + " on the PATH of a machine of " + run.Node,
		}, true
	}
	// A machine that is draining was told to, and so is no surprise.
	if slices.ContainsFunc(members, func(m pool.Machine) bool { return !m.Quiet && m.Disk.Trouble() == "" }) {
		return Obstacle{}, false
	}
	if i := slices.IndexFunc(members, func(m pool.Machine) bool { return !m.Quiet }); i >= 0 {
		return awaitsRoom(run, members[i]), true
	}
	if len(members) == 0 && run.State.Attempt == 0 && p.now.Sub(run.State.Since) <= protocol.Silence {
		return Obstacle{}, false // The login's first daemon may be starting.
	}
	return Obstacle{
		Run: run.Hash,
		Why: fmt.Sprintf("waits for a machine of %s, and none is asking for work", run.Node),
		Fix: "on a machine of " + run.Node + ": ocx daemon",
	}, true
}

func (p Placement) machine(login, clone string) (pool.Machine, bool) {
	i := slices.IndexFunc(p.pools[login], func(m pool.Machine) bool { return m.Clone == clone })
	if i < 0 {
		return pool.Machine{}, false
	}
	return p.pools[login][i], true
}

func (p Placement) awaitsSilent(run Run, clone string) Obstacle {
	name := protocol.Short(clone)
	m, known := p.machine(run.Node, clone)
	if known {
		name = m.Label()
	}
	silence := "has not been seen"
	if known && m.Seen.Before(p.restored.Time) {
		silence = "has not been seen since the server was restored"
	} else if known {
		silence = "has been quiet for " + tool.Age(m.Seen)
	}
	return Obstacle{
		Run: run.Hash,
		Why: fmt.Sprintf("waits for the machine %s, which %s; start OCX there, or forget the machine if it has gone for good", name, silence),
		Fix: "ocx forget --machine " + tool.Quote(protocol.Short(clone)),
	}
}

func awaitsRoom(run Run, m pool.Machine) Obstacle {
	return Obstacle{
		Run: run.Hash,
		Why: fmt.Sprintf("waits for room on the machine %s: %s", m.Label(), m.Disk.Trouble()),
		Fix: "on " + m.Name + ": ocx workspaces",
	}
}

// Stranded returns what keeps each of these runs waiting, for those that [Placement.Stranded] holds for.
func (r *Record) Stranded(ctx context.Context, runs []Run) ([]Obstacle, error) {
	if len(runs) == 0 {
		return nil, nil
	}
	placement, err := r.place(ctx, runs) // No other run bears on the answer, and there may be hundreds.
	if err != nil {
		return nil, err
	}
	var obstacles []Obstacle
	for _, run := range runs {
		if obstacle, stranded := placement.Stranded(run); stranded {
			obstacles = append(obstacles, obstacle)
		}
	}
	return obstacles, nil
}

func (o Obstacle) String() string {
	return fmt.Sprintf("Run %s %s. To mend it: %s", protocol.Short(o.Run), o.Why, o.Fix)
}

// Show tells whoever has just written to the run that it has not been given that.
func (o Obstacle) Show(p *tool.Page) {
	p.Bad("Not delivered yet: run %s %s.", protocol.Short(o.Run), o.Why)
	p.Next(o.Fix, "let it go on")
}
