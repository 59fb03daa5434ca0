package web

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/merge"
	"ocx/internal/tools/runs"
)

func TestCount(t *testing.T) {
	for n, want := range map[int64]string{0: "0", 999: "999", 1000: "1k", 12_440: "12.4k", 250_400: "250k", 999_999: "1M"} {
		if got := count(n); got != want {
			t.Errorf("count(%d) = %s, want %s", n, got, want)
		}
	}
}

func TestDiffLines(t *testing.T) {
	got := diffLines(merge.Hunk{OldStart: 4, NewStart: 7, Lines: []string{" a", "-b", "+c\u202e", " d\r"}})
	want := []line{{4, 7, "", "a"}, {5, 0, "removed", "b"}, {0, 8, "added", "c‹U+202E›"}, {6, 9, "", "d"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestChart(t *testing.T) {
	rows := []spendingRow{
		{Name: "2026-02-28", Tokens: runs.Tokens{Calls: 1}},
		{Name: "2026-03-01", Tokens: runs.Tokens{Metered: true, Input: new(int64(3000)), Output: new(int64(600))}},
	}
	c := chartOf(rows, time.Date(2026, 2, 27, 0, 0, 0, 0, time.UTC), 4)
	if diff := cmp.Diff([]rule{{100, 0}, {75, 1000}, {50, 2000}, {25, 3000}, {0, 4000}}, c.Rules); diff != "" {
		t.Error(diff)
	}
	if b := c.Bars[2]; b.InputY != 25 || b.OutputY != 10 || b.OutputHeight != 15 || c.Bars[1].InputHeight != 0 {
		t.Errorf("the bars are %+v", c.Bars)
	}
}
