package watcher

import (
	"testing"

	"ocx/internal/protocol"
	"ocx/internal/sandbox"
)

func TestAShareFollowsFromTheNodesSize(t *testing.T) {
	for _, c := range []struct {
		limits protocol.Limits
		node   int64
		want   sandbox.Share
	}{
		{protocol.Limits{}, 1 << 30, sandbox.Share{Memory: 768 << 20, Processes: 1024}},
		{protocol.Limits{}, 8 << 30, sandbox.Share{Memory: 6 << 30, Processes: 4096}},
		{protocol.Limits{}, 256 << 30, sandbox.Share{Memory: 192 << 30, Processes: 8192}},
		{protocol.Limits{Memory: 7 << 30, Processes: 20}, 8 << 30, sandbox.Share{Memory: 7 << 30, Processes: 20}},
	} {
		if got := shareOf(c.limits, c.node); got != c.want {
			t.Errorf("%+v on a node of %d: got %+v, want %+v", c.limits, c.node, got, c.want)
		}
	}
}
