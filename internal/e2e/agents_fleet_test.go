//go:build agents

package e2e

import (
	"slices"
	"strings"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

// An agentFleet is a fleet of real agents.
type agentFleet struct {
	*flock
	a *agentProject
}

func upAgentFleet(t *testing.T) agentFleet {
	a := upAgent(t, claudeCode)
	a.keep("openai", providerKey)
	f := agentFleet{&flock{Project: a.Project, t: t}, a}
	f.savePage(f.Admin, protocol.EnvironmentPage, protocol.Environment{
		Nodes: []string{f.Node}, Services: map[string]string{"anthropic": a.model.URL, "openai": a.model.URL},
	})
	return f
}

// turn mails a session a cue, has the model take these steps, and returns the turn's last request.
func (f agentFleet) turn(seat, cue string, steps ...modeltest.Step) modeltest.Request {
	f.t.Helper()
	f.a.script(cue, steps...)
	f.a.run = f.mail(seat, cue)
	return f.answered(seat, cue)
}

func (f agentFleet) answered(seat, cue string) modeltest.Request {
	f.t.Helper()
	f.Said(f.a.run, "Answer to "+cue+".")
	f.until(seat, "idle")
	return f.a.asked(cue)
}

func (f agentFleet) question() string {
	f.t.Helper()
	var open []string
	ocxtest.WaitFor(f.t, "a question", func() bool {
		open = f.Query(`SELECT uuid FROM tagxref JOIN blob USING (rid) WHERE value = 'question' ORDER BY rid DESC`)
		return len(open) > 0 && len(f.Reports(open[0], protocol.KindDecision)) == 0
	})
	return open[0]
}

func lacks(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("%q is still there", part)
	}
}

func TestAgentFleetFromInitToRetire(t *testing.T) {
	f := upAgentFleet(t)
	defer f.a.explain()
	f.change("fleet", "init", "--harness", "claude")
	first := f.turn("manager/main", "cue-make", modeltest.Step{Tool: "ocx_bot_create", Input: map[string]any{
		"name": "api", "harness": "claude", "charter": "Keeps the marmalade API.", "prompt": "Watch the API.",
	}})
	ocxtest.Contains(t, first.Body, "You look after this project's fleet", "building-a-bot")
	question := f.question()
	f.Do("post", question, "Yes", "--decision")
	ocxtest.Contains(t, f.closing(question), "api/main started")
	ocxtest.Contains(t, f.turn("api/main", "cue-hello").Body, "Keeps the marmalade API.", "Watch the API.")

	f.a.script("cue-mail")
	f.turn("manager/main", "cue-send", modeltest.Step{Shell: "ocx message send api cue-mail"})
	f.a.run = f.seat("api/main").Run
	ocxtest.Contains(t, f.answered("api/main", "cue-mail").Prompt(), "Mail from manager/main")

	f.a.model.On("cue-task", modeltest.Step{Tool: "ocx_message_send", Input: map[string]any{"to": "api/main", "text": "cue-result"}}, modeltest.Step{Tool: "ocx_temp_retire", Input: map[string]any{}})
	f.a.script("cue-result")
	f.turn("api/main", "cue-delegate", modeltest.Step{Tool: "ocx_temp_make", Input: map[string]any{"name": "aide", "harness": "codex", "prompt": "cue-task"}})
	f.answered("api/main", "cue-result")
	ocxtest.WaitFor(t, "the temporary session to end", func() bool { return len(f.bot("api").Sessions) == 1 })

	f.change("session", "clear", "api", "main")
	cleared := f.turn("api/main", "cue-cleared")
	ocxtest.Contains(t, cleared.Said(modeltest.User), "Watch the API.")
	lacks(t, cleared.Body, "cue-hello")

	f.change("pause", "api")
	f.until("api/main", "paused")
	f.a.script("cue-waited")
	f.mail("api", "cue-waited")
	f.change("unpause", "api")
	ocxtest.Contains(t, f.answered("api/main", "cue-waited").Body, "cue-cleared")

	f.change("permission", "approval", "api", "dangerously-skip")
	for _, next := range []string{"codex", "pi"} {
		f.change("session", "change", "api", "main", "--harness", next)
		f.change("restart", "api")
		moved := f.turn("api/main", "cue-on-"+next, modeltest.Step{Shell: "echo " + next + " >>~/memory/seen; echo work >" + next + " && fossil addremove && fossil commit -m work-of-" + next})
		ocxtest.Contains(t, moved.Body, "Keeps the marmalade API.", "handing-off")
		lacks(t, moved.Body, "cue-waited")
		if _, sender, branch := f.Checkin("work-of-" + next); sender != "api" || !strings.HasPrefix(branch, "api/main.") {
			t.Errorf("the commit on %s came from %q, on the branch %q: %q", next, sender, branch, moved.Results())
		}
		f.change("restart", "api")
		ocxtest.Contains(t, f.turn("api/main", "cue-again-"+next).Body, "cue-on-"+next)
	}

	f.killEverything(f.until("api/main", "idle").Run, f.until("manager/main", "idle").Run)
	f.Start()
	back := f.turn("api/main", "cue-back", modeltest.Step{Shell: "xargs <~/memory/seen"})
	ocxtest.Contains(t, back.Body, "cue-on-pi", "codex pi")
	f.change("restart", "manager")
	ocxtest.Contains(t, f.turn("manager/main", "cue-still").Body, "cue-make")

	f.a.model.On("Make a grooming pass", modeltest.Step{Tool: "ocx_roster", Input: map[string]any{}}, modeltest.Step{Shell: "ocx message send manager cue-report"})
	f.a.script("cue-report")
	f.Do("groom", "--now")
	ocxtest.Contains(t, f.answered("manager/main", "cue-report").Prompt(), "Mail from manager/grooming")

	last := f.seat("api/main").Run
	f.change("retire", "api")
	ocxtest.WaitFor(t, "its run to be stopped", func() bool {
		return slices.ContainsFunc(f.Reports(last, protocol.KindEnded), func(p ocxtest.Post) bool { return p.Ended.Outcome == protocol.Stopped })
	})
}

func TestAgentBotAsksForWhatItIsNotGranted(t *testing.T) {
	f := upAgentFleet(t)
	defer f.a.explain()
	f.change("bot", "create", "api", "--harness", "claude", "--allow", "Bash(fossil tag list:*)")
	f.change("permission", "approval", "api", "ask")
	f.change("session", "add", "api", "main", "--prompt", "Work.")
	ocxtest.Contains(t, f.turn("api/main", "cue-granted", modeltest.Step{Shell: "fossil tag list"}).Results()[0], "trunk")
	for _, answer := range []string{"No", "Yes"} {
		f.a.script("cue-"+answer, modeltest.Step{Shell: "fossil branch list"})
		f.mail("api", "cue-"+answer)
		f.Do("post", f.question(), answer, "--decision")
		if result := f.answered("api/main", "cue-"+answer).Results()[0]; strings.Contains(result, "trunk") != (answer == "Yes") {
			t.Errorf("after %s, the command gave %q", answer, result)
		}
	}
}

func TestAgentBotOnCodexIsGivenItsGrants(t *testing.T) {
	f := upAgentFleet(t)
	defer f.a.explain()
	f.change("bot", "create", "api", "--harness", "codex", "--allow", "Bash(gh pr marmalade:*)")
	f.change("session", "add", "api", "main", "--prompt", "Work.", "--context", "100000", "--extra-arg=--color=never")
	ocxtest.Contains(t, f.turn("api/main", "cue-hello").Said("developer"), "marmalade")
}
