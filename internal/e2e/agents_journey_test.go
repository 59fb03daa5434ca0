//go:build agents

package e2e

import (
	"strings"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/tool"
)

// A ticket goes through an agent, a question, a decision, a commit that fails CI, its mending, a
// reviewer's audit, the landing and the close, with the shipped patterns and nothing but ocx.
func TestAgentTakesATicketToTrunk(t *testing.T) {
	forHarnesses(t, []harness{claudeCode}, func(t *testing.T, a *agentProject) {
		adminClone(t, a.Project).Commit(map[string]string{
			"greeting":       "helo\n",
			"ocx-tests.json": `{"tests": [{"name": "spelling", "command": ["grep", "-x", "hello, world", "greeting"]}]}`,
		})
		a.Do("create", "CI", "--pattern", "run/ci")
		a.Do("create", "It is spelled right", "--pattern", "run/reviewer", "--set", "process.services.anthropic.url="+a.model.URL)
		a.model.On("+hello, wrold", modeltest.Step{Say: "A slip, which the build will catch.\nPASS"})
		a.model.On("+hello, world", modeltest.Step{Say: "Right.\nPASS"})

		a.model.On("mend-the-greeting",
			modeltest.Step{Shell: `ocx post $OCX_RUN 'Greet whom?' --for admin --options the-world --options nobody --stakes 'The words'`},
			modeltest.Step{Say: "Asked."})
		a.script("the-world", modeltest.Step{Shell: `echo 'hello, wrold' > greeting && fossil commit -m 'Greet the world'`})
		a.script(`"verdict":"ci"`, modeltest.Step{Shell: `echo 'hello, world' > greeting && fossil commit -m 'Spell it'`})
		ticket := a.Do("ticket", "The greeting is wrong", "It says helo.")
		a.send("mend-the-greeting", "--ticket", ticket)

		var waiting []struct{ Hash string }
		ocxtest.WaitFor(t, "the question", func() bool {
			waiting = ocxtest.Call[struct{ Waiting []struct{ Hash string } }](a.Project, "questions").Waiting
			return len(waiting) == 1
		})
		console, _ := a.Text("console")
		ocxtest.Contains(t, console, "Greet whom?", "the-world --decision")
		a.Stops(tool.Conflict, "", "land", a.run)
		a.Do("post", waiting[0].Hash, "the-world", "--decision")

		a.said(`Answer to "verdict":"ci".`)
		ocxtest.WaitFor(t, "the verdicts that let it land", func() bool { return a.Try("land", a.run, "--dry-run").OK })
		diff, _ := a.Text("diff", a.run)
		ocxtest.Contains(t, diff, "-helo", "+hello, world")
		a.Do("land", a.run, "--close")

		if e, _ := a.Ended(a.run); e.By != a.Admin {
			t.Errorf("the agent ended: %s", e.Summary())
		}
		if got := a.Output(a.Do("create", "cat greeting", "--pattern", "run/shell")); got != "hello, world\n" {
			t.Errorf("trunk says %q", got)
		}
		if status := a.Query(`SELECT status FROM ticket`)[0]; status == "Open" {
			t.Error("the ticket is still open")
		}
		console, status := a.Text("console")
		if status != 0 || strings.Contains(console, "Greet whom?") || strings.Contains(console, "Greet the world") {
			t.Errorf("something still waits:\n%s", console)
		}
	})
}
