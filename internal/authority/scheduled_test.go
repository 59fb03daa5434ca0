package authority

import (
	"strings"
	"testing"

	"ocx/internal/protocol"
)

func TestIsolatedRunsGetOnlyTheRoomTheyAskFor(t *testing.T) {
	roomy := protocol.RSenders{Limits: protocol.Limits{Processors: 16, GPUs: 2}}
	for _, c := range []struct {
		asked protocol.Limits
		node  protocol.RSenders
		fault string
	}{
		{protocol.Limits{}, roomy, ""},
		{protocol.Limits{Processors: 16, GPUs: 2}, roomy, ""},
		{protocol.Limits{Processors: 5}, protocol.RSenders{}, "limits.processors may be at most 4"},
		{protocol.Limits{GPUs: 1}, protocol.RSenders{}, "limits.gpus may be at most 0"},
	} {
		run, err := Isolate(protocol.Run{Layers: protocol.Layers{Sandbox: &protocol.Sandbox{}, Limits: c.asked}}, c.node)
		if (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%+v gave %v, want %q", c.asked, err, c.fault)
		}
		if run.Limits.Processors != c.asked.Processors || run.Limits.GPUs != c.asked.GPUs {
			t.Errorf("%+v became %+v", c.asked, run.Limits)
		}
	}
}
