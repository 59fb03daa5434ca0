//go:build agents

package e2e

import (
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
)

func TestAgentsGoOnOnceACapIsRaised(t *testing.T) {
	forHarnesses(t, []harness{claudeCode, terminalHarnesses[0], codexTask}, func(t *testing.T, a *agentProject) {
		ocxtest.AvoidMidnight()
		a.script("the-task", modeltest.Step{Shell: "echo once >>steps"}, modeltest.Step{Shell: "cat steps"})
		a.send("Do the-task.", "--set", "limits.cost_per_day=0.00001")
		question := askedAt(t, a.Project, a.run)
		ocxtest.WaitFor(t, "the turn to be held", func() bool { return a.status().Activity == "blocked" })
		if spent := a.status().Tokens; spent.Estimate || *spent.Cost == 0 {
			t.Errorf("the table of prices lacks the agent's default model: %v", spent)
		}
		a.Do("post", question.Hash, "25", "--decision")
		a.said("Answer to the-task.")
	})
}
