package pool

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/protocol"
)

func machine(clone string, slots, busy int) Machine {
	return Machine{Machine: protocol.Machine{Name: "host", Slots: slots}, Clone: clone, Busy: busy}
}

func TestRunsGoByFreeSlots(t *testing.T) {
	now, runs := time.Now(), make([]Run, 10)
	for i := range runs {
		runs[i] = Run{Hash: fmt.Sprint(i), Ready: now}
	}
	plan := Pool{machine("a", 8, 2), machine("b", 2, 0), machine("c", 4, 4)}.Plan(runs, now)
	got := map[string]int{}
	for _, run := range runs {
		got[plan[run.Hash].Clone]++
	}
	if diff := cmp.Diff(map[string]int{"a": 6, "b": 2, "": 2}, got); diff != "" || plan["0"].Clone != "a" || plan["9"].Clone != "" {
		t.Errorf("%v\n%s", plan, diff)
	}
}

func TestACacheIsWorthABoundedWait(t *testing.T) {
	now, p := time.Now(), Pool{machine("warm", 1, 1), machine("cold", 8, 0)}
	runs := []Run{{Hash: "r", Ready: now, Cached: []string{"warm"}}}
	if got := p.Plan(runs, now)["r"]; got != (Choice{"warm", now.Add(protocol.Silence), true}) {
		t.Errorf("at first the choice is %+v", got)
	}
	if got := p.Plan(runs, now.Add(protocol.Silence))["r"]; got.Clone != "cold" {
		t.Errorf("later the choice is %+v", got)
	}
}

func TestWhy(t *testing.T) {
	noGo, noNode, quiet := machine("a", 1, 0), machine("b", 1, 0), machine("c", 1, 0)
	noGo.Lacks, noNode.Lacks, quiet.Quiet = []string{"go"}, []string{"node"}, true
	for want, c := range map[string]struct {
		Pool
		Run
	}{
		"which has not been seen":                    {Pool{noGo}, Run{Clone: "z"}},
		"host (a) lacks go, host (b) lacks node":     {Pool{noGo, noNode}, Run{Programs: []string{"go", "node"}}},
		"a machine that has the program go":          {Pool{noGo, quiet}, Run{Programs: []string{"go"}}},
		"for pool to take it":                        {Pool{noGo}, Run{Programs: []string{"go"}}}, // Alone, it fails the run by name.
		"to which it is bound: host (c) is quiet":    {Pool{noGo, quiet}, Run{Clone: "c"}},
		"for host (b), which has its cache":          {Pool{noGo, noNode}, Run{Cached: []string{"b"}}},
		"for host (c) to say whether it was started": {Pool{noGo, quiet}, Run{Clone: "c", InDoubt: true}},
	} {
		if got := c.Why("pool", c.Run, c.Plan([]Run{c.Run}, c.Ready)[""]); !strings.Contains(got, want) {
			t.Errorf("want %q in %q", want, got)
		}
	}
}

func TestAMachineWithNoSandboxLeavesRunsToOthers(t *testing.T) {
	broken, sound := machine("broken", 8, 0), machine("sound", 1, 0)
	broken.NoSandbox = true
	p, run := Pool{broken, sound}, Run{Hash: "r"}
	if got := p.Plan([]Run{run}, run.Ready)["r"].Clone; got != "sound" || !p.Spares("broken", run) || p.Spares("sound", run) {
		t.Errorf("the choice is %q", got)
	}
	if p[1].Quiet = true; p.Spares("broken", run) {
		t.Error("with no sound machine, the run waits instead of being refused with the remedy")
	}
}
