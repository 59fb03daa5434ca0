//go:build agents

package e2e

import (
	"fmt"
	"testing"

	"ocx/internal/modeltest"
)

func TestAgentsAreMeasuredByABattery(t *testing.T) {
	forHarnesses(t, turnHarnesses, func(t *testing.T, a *agentProject) {
		task := shippedTask(t, "find-cause")
		a.model.On(cueOf(task), modeltest.Step{Shell: "echo rates rowan >answer.txt && fossil addremove && fossil commit -m Answer"}, modeltest.Step{Say: "Found."})
		r := runBattery(t, a.Project, "--pattern", "run/"+a.name, "--task", task.Name, "--trials", "1",
			"--set", fmt.Sprintf("process.services.%s.url=%s", a.service, a.model.URL))
		a.run = r.Trials[0].Run
		if wantTrials(t, r, "pass"); r.Trials[0].Steps < 2 || r.Trials[0].Tokens == nil {
			t.Errorf("it cost %+v", r.Trials[0].Cost)
		}
	})
}
