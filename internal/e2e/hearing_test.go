package e2e

import (
	"strings"
	"testing"

	"ocx/internal/ocxtest"
)

func TestWhomASessionHears(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	dana, lee := p.AddUser("dana", "go4"), p.AddUser("lee", "go4")
	run := p.Send(p.SignedIn(`sed -n 's/.*"from":"\([a-z]*\)","text":"\(.\{1,20\}\).*/heard \1: \2/p'`,
		"process.session=true", "process.deliveries=start", "process.reply=stdout", `process.hears=["lee"]`, "process.ends=true"))
	p.Do("post", run, "one", dana)
	note := p.Said(run, "Not given to run "+run+":")
	if !strings.Contains(note.Text, "admin, lee") || note.Sender != p.Node {
		t.Errorf("the note is %+v", note)
	}
	last := p.Do("post", run, "two", lee)
	p.Said(run, "heard lee: two")
	ocxtest.WaitFor(t, "the last delivery in status", func() bool {
		out, _ := p.Text("status")
		return strings.Contains(out, last[:10]) && strings.Contains(out, "idle")
	})
	p.Output(p.Send(p.Shell("true"), "--to", run))
	p.Said(run, "heard node: Run ")

	p.Do("stop", run)
	p.Ended(run)
	p.Do("post", run, "three")
	p.Said(run, "ocx rerun "+run[:10])
	var notes, answers int
	for _, post := range p.Posts(run) {
		notes += strings.Count(post.Text, "Not given to run")
		if strings.HasPrefix(post.Text, "heard ") {
			answers++
		}
	}
	if notes != 2 || answers != 2 {
		t.Errorf("%d notes and %d answers, want 2 of each", notes, answers)
	}
}
