package watcher

import (
	"testing"

	"ocx/internal/root"
)

func TestOnlyARunThatFillsTheDiskIsPaused(t *testing.T) {
	type look struct {
		free, size int64 // in MiB
		filling    bool
	}
	for name, looks := range map[string][]look{
		"a runaway":                 {{7000, 0, false}, {3000, 4000, false}, {2000, 5000, true}},
		"a large run beside it":     {{7000, 50_000, false}, {2000, 50_010, false}, {500, 50_020, false}},
		"one that grew earlier":     {{7000, 0, false}, {3000, 4000, false}, {1000, 4001, false}},
		"a build on a disk so low":  {{1900, 0, false}, {1500, 400, false}},
		"one of three":              {{2100, 0, false}, {1200, 300, false}, {600, 500, true}},
		"room is made elsewhere":    {{3000, 0, false}, {1000, 2000, true}, {2100, 2000, true}, {3500, 2000, false}},
		"its own files are deleted": {{1900, 0, false}, {1000, 900, true}, {1800, 100, false}},
		"a large build with room":   {{90_000, 0, false}, {10_000, 80_000, false}},
	} {
		g := growth{free: 100 << 30}
		for i, l := range looks {
			g.judge(root.Room{Free: l.free << 20, LowBelow: 2 << 30}, func() (int64, bool) { return l.size << 20, true })
			if g.filling != l.filling {
				t.Errorf("%s, at look %d: filling is %v", name, i, g.filling)
			}
		}
	}
}

func TestNoFilesAreCountedWhileTheDiskIsStill(t *testing.T) {
	g := growth{free: 1 << 30}
	g.judge(root.Room{Free: 1<<30 - 1<<20, LowBelow: 2 << 30}, func() (int64, bool) {
		t.Error("it counted")
		return 0, true
	})
}
