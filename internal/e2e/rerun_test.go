package e2e

import (
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

func TestRerunLendsNoRights(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	dana := p.AddUser("dana", "go4R")
	// The server takes this one, and only its node refuses it.
	run := p.Send(p.Shell("true", "sandbox.network=true"), dana)
	if e, _ := p.Ended(run); e.Outcome != protocol.Refused {
		t.Fatalf("the run ended %s", e.Summary())
	}
	p.Stops(tool.Refused, "dana chose", "rerun", run)
	if e, _ := p.Ended(p.Do("rerun", run, dana)); e.Outcome != protocol.Refused {
		t.Errorf("her own rerun ended %s", e.Summary())
	}
}

func TestResumeStartsNoManualRun(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	run := p.Send(p.Shell("echo by hand"), "--manual")
	p.Do("stop", run, "--pause")
	p.Do("resume", run)
	p.Output(p.Send(p.Shell("true")))
	text, _ := p.Text("status", run)
	ocxtest.Contains(t, text, "waiting", "for ocx run")
	p.Do("run", run)
	if e := p.Nth(run, protocol.KindEnded, 2).Ended; !e.Succeeded() {
		t.Errorf("the run ended %s", e.Summary())
	}
}
