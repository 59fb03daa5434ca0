package watcher

import (
	"cmp"
	"math"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/sandbox"
	"ocx/internal/sandbox/cgroup"
	"ocx/internal/sandbox/proc"
)

const (
	// A sandbox is measured every measureBusy while it works, so a short run never is. While it only waits, it
	// is measured every measureIdle, or when a glance at the node shows that noticeable bytes have been taken.
	measureBusy = time.Second
	measureIdle = 30 * time.Second
	glanceEvery = 2 * time.Second
	noticeable  = 128 << 20

	// tellEvery is how often at most the server hears new figures. Each is a write to its vault.
	tellEvery = 5 * time.Second
)

// shareOf returns how much of a node with that much memory a run may take. What its limits leave out stops
// a runaway, and is far more than an even part of the node, which one build may well need.
func shareOf(limits protocol.Limits, nodeMemory int64) sandbox.Share {
	const fewestProcesses, mostProcesses = 1024, 8192 // The second is a quarter of the kernel's default for all.
	mebibytes := nodeMemory >> 20
	return sandbox.Share{
		Memory:    cmp.Or(int64(limits.Memory), mebibytes*3/4<<20),
		Processes: cmp.Or(limits.Processes, int(min(max(mebibytes/2, fewestProcesses), mostProcesses))),
	}
}

// nodeShare returns how much of this node each of the run's sandboxes may take.
func (w *watcher) nodeShare() sandbox.Share {
	tree, memory := cgroup.Given(), proc.HostMemory()
	if limit := tree.Memory(); limit > 0 {
		memory = min(memory, limit)
	}
	share := shareOf(w.grant.Run.Limits, memory)
	share.Cgroup = tree
	share.Owner = w.Folder.CgroupOwner()
	return share
}

// A gauge measures one sandbox, holds it to its share of memory, and keeps the server's figures fresh.
type gauge struct {
	w   *watcher
	box *sandbox.Box

	measured  time.Time
	cpu       time.Duration // used by then
	available int64         // of the node's memory, then
	idle      bool
	glanced   time.Time

	told   protocol.Resources
	toldAt time.Time
}

// look measures if that is due.
func (g *gauge) look() {
	now := time.Now()
	if !g.due(now) {
		return
	}
	usage, err := g.box.Usage()
	if err != nil {
		return // The box is ending.
	}
	limit := g.box.Share().Memory
	if usage.Memory > limit {
		_ = g.box.CloseForMemory() // Whoever opened the box closes it too, and hears of any failure.
		return
	}
	processors := max(usage.CPU-g.cpu, 0).Seconds() / now.Sub(g.measured).Seconds()
	g.measured = now
	g.cpu = usage.CPU
	g.available = proc.HostAvailable()
	figures := protocol.Resources{
		Memory: usage.Memory, MemoryLimit: limit, Processes: usage.Processes,
		Processors: math.Round(processors*10) / 10, CPUSeconds: int64(usage.CPU.Seconds()),
	}
	untold := worthTelling(g.told, figures)
	g.idle = processors < idleShare && !untold
	if untold && now.Sub(g.toldAt) >= tellEvery {
		g.tell(figures)
	}
}

func (g *gauge) due(now time.Time) bool {
	switch waited := now.Sub(g.measured); {
	case !g.idle:
		return waited >= measureBusy
	case waited >= measureIdle:
		return true
	case now.Sub(g.glanced) < glanceEvery:
		return false
	}
	g.glanced = now
	available := proc.HostAvailable()
	g.available = max(g.available, available) // What others give back must not hide what this box takes.
	return g.available-available >= noticeable
}

// worthTelling is false for the small changes of a program that only waits.
func worthTelling(told, now protocol.Resources) bool {
	moved := max(now.Memory-told.Memory, told.Memory-now.Memory)
	return now.Processes != told.Processes || now.Processors != told.Processors || moved > max(told.Memory/10, 1<<20)
}

func (g *gauge) tell(figures protocol.Resources) {
	g.told = figures
	g.toldAt = time.Now()
	g.w.progress.tell(func(p *protocol.Progress) { p.Resources = figures })
}

// close takes back the figures of a sandbox that has ended.
func (g *gauge) close() {
	if !g.toldAt.IsZero() {
		g.tell(protocol.Resources{})
	}
}
