//go:build soak

package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"
)

// A harm is one sort of fault.
type harm struct {
	name   string
	weight int
	hosts  []int  // those that it can befall, as indexes of disks
	part   string // what it breaks there; no two faults of a burst break the same
	// do returns once the harm is mended, and reports whether it found anything to strike.
	do func(h *host, f fault) bool
}

var (
	theServer = []int{0}
	aNode     = []int{1, 2}
	anyHost   = []int{0, 1, 2}
)

const killOneFossil = "kill one of the server's Fossils"

var harms = []harm{
	{"kill the server", 3, theServer, "service", endService(syscall.SIGKILL)},
	{"kill the server and its Fossils", 3, theServer, "service", killMachine((*host).fossils)},
	{killOneFossil, 2, theServer, "children", killFossil},
	{"kill the daemon", 5, aNode, "service", endService(syscall.SIGKILL)},
	{"terminate the service", 2, anyHost, "service", endService(syscall.SIGTERM)},
	{"kill a watcher", 3, aNode, "children", endWatcher(syscall.SIGKILL)},
	{"terminate a watcher", 2, aNode, "children", endWatcher(syscall.SIGTERM)},
	{"kill a new watcher", 4, aNode, "children", killNewWatcher},
	{"kill the daemon and all watchers", 1, aNode, "service", killMachine((*host).watchers)},
	{"drop the link", 3, anyHost, "link", breakLink(dropped)},
	{"stall the link", 3, anyHost, "link", breakLink(stalled)},
	{"cut replies short", 5, anyHost, "link", breakLink(cutShort)},
	{"fill the disk", 6, anyHost, "disk", fillDisk},
}

// mayFailFossil reports whether the harm may fail a commit, pull or merge in a run that lives on. A server
// that ends or a link that breaks may not, since the gate waits that out.
func (h harm) mayFailFossil() bool { return h.part == "disk" || h.name == killOneFossil }

// A fault is a harm with all its particulars.
type fault struct {
	harm
	host         int
	after, lasts time.Duration // after is from the start of its burst
	choice       int           // picks the victim, or how much of a disk stays free
}

func (f fault) String() string {
	return fmt.Sprintf("%s: %s, after %v for %v, choice %d", disks[f.host], f.name, f.after, f.lasts, f.choice)
}

// nextBurst draws up to six faults that overlap.
func nextBurst(dice *rand.Rand, from []harm) (burst []fault) {
	var weighted []harm
	for _, h := range from {
		weighted = append(weighted, slices.Repeat([]harm{h}, h.weight)...)
	}
	for range 1 + dice.IntN(6) {
		h := pick(dice, weighted)
		f := fault{h, pick(dice, h.hosts), upTo(dice, 400*time.Millisecond), upTo(dice, 700*time.Millisecond), dice.IntN(1000)}
		if !slices.ContainsFunc(burst, func(g fault) bool { return g.host == f.host && g.part == f.part }) {
			burst = append(burst, f)
		}
	}
	return burst
}

func endService(signal syscall.Signal) func(*host, fault) bool {
	return func(h *host, f fault) bool {
		h.up.Lock()
		defer h.up.Unlock()
		defer time.Sleep(f.lasts)
		return h.signal(signal)
	}
}

func endWatcher(signal syscall.Signal) func(*host, fault) bool {
	return func(h *host, f fault) bool {
		watchers := h.watchers()
		return len(watchers) > 0 && syscall.Kill(watchers[f.choice%len(watchers)], signal) == nil
	}
}

// killNewWatcher strikes in the first moments of a run, where most of the steps are.
func killNewWatcher(h *host, f fault) bool {
	old := h.watchers()
	pid, found := lieInWait(time.Second, func() []int { return only(h.watchers(), func(pid int) bool { return !slices.Contains(old, pid) }) })
	time.Sleep(time.Duration(f.choice) * 100 * time.Microsecond)
	return found && syscall.Kill(pid, syscall.SIGKILL) == nil
}

func killFossil(h *host, f fault) bool {
	pid, found := lieInWait(f.lasts, h.fossils)
	return found && syscall.Kill(pid, syscall.SIGKILL) == nil
}

// lieInWait returns the first process that find returns within patience.
func lieInWait(patience time.Duration, find func() []int) (pid int, found bool) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if pids := find(); len(pids) > 0 {
			return pids[0], true
		}
	}
	return 0, false
}

// killMachine kills the service, and then what would outlive it.
func killMachine(others func(*host) []int) func(*host, fault) bool {
	return func(h *host, f fault) bool {
		h.up.Lock()
		defer h.up.Unlock()
		defer time.Sleep(f.lasts)
		struck := h.signal(syscall.SIGKILL)
		for _, pid := range others(h) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended by itself.
		}
		return struck
	}
}

func breakLink(c condition) func(*host, fault) bool {
	return func(h *host, f fault) bool {
		h.link.set(c)
		time.Sleep(f.lasts)
		h.link.set(sound)
		return true
	}
}

// fillDisk leaves nothing free half of the time, and else a few pages, so that a write fails part way.
func fillDisk(h *host, f fault) bool {
	free, err := h.fill(int64(max(0, f.choice%32-15)) << 12)
	if err != nil {
		h.t.Error(err)
	}
	if free != nil {
		time.Sleep(f.lasts)
		free()
	}
	return err == nil
}
