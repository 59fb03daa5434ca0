//go:build agents

package e2e

import (
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
)

func TestAgentHandsASubtaskToALocalModel(t *testing.T) {
	forHarnesses(t, []harness{claudeCode}, func(t *testing.T, a *agentProject) {
		local := modeltest.Start(t)
		local.On("Greet", appendStep("greeting", "hello\n"), saveStep("Greet"), modeltest.Step{Say: "It greets now."})
		setOllama(t, a.Project, local.URL)
		a.script("hand-it-over", modeltest.Step{Shell: "ocx create Greet --pattern run/ollama --with model=tiny --with steps=3 --to $OCX_RUN"})
		a.script("ended: exited 0", modeltest.Step{Shell: `fossil pull && fossil merge $(fossil branch ls | grep -o 'run-.*') && echo "got $(cat greeting)"`})
		a.send("hand-it-over")

		a.Said(a.run, "Answer to ended")
		heard := a.asked("ended: exited 0")
		ocxtest.Contains(t, heard.Said(modeltest.User), "It greets now.")
		ocxtest.Contains(t, heard.Said(modeltest.Result), "got hello")
	})
}
