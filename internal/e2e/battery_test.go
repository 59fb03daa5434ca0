package e2e

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/battery"
	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
)

// runBattery runs a battery to the end of its round, whether or not every trial could be run.
func runBattery(t *testing.T, p *ocxtest.Project, args ...string) battery.Report {
	t.Helper()
	answer := p.Try(append([]string{"battery"}, args...)...)
	ocxtest.Must(t, answer.Err())
	var result struct{ Report battery.Report }
	ocxtest.Must(t, json.Unmarshal(answer.Result, &result))
	return result.Report
}

// wantTrials checks how each trial's "OUTCOME: WHY" begins.
func wantTrials(t *testing.T, r battery.Report, want ...string) {
	t.Helper()
	var got []string
	for _, trial := range r.Trials {
		got = append(got, string(trial.Outcome)+": "+trial.Why)
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Fatalf("the trials are\n%s\nand should begin\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func shippedTask(t *testing.T, name string) battery.Task {
	t.Helper()
	tasks, err := battery.Shipped()
	ocxtest.Must(t, err)
	return tasks[slices.IndexFunc(tasks, func(task battery.Task) bool { return task.Name == name })]
}

// cueOf is a part of a task's objective that no other has.
func cueOf(task battery.Task) string { return task.Objective[:30] }

func replaceStep(path, old, text string) modeltest.Step {
	return modeltest.Step{Tool: "edit", Input: map[string]any{"path": path, "old": old, "new": text}}
}

// andSave is a script that makes edits, tests and saves them, and says that all is well.
func andSave(edits ...modeltest.Step) []modeltest.Step {
	return append(edits, modeltest.Step{Tool: "test"}, saveStep("Done"), modeltest.Step{Say: "All tests pass."})
}

// solving is the script of a model that writes a task's known-good solution.
func solving(task battery.Task) []modeltest.Step {
	var edits []modeltest.Step
	for _, name := range slices.Sorted(maps.Keys(task.Solution)) {
		edits = append(edits, replaceStep(name, task.Files[name], task.Solution[name]))
	}
	return andSave(edits...)
}

// noteVersions returns the text of each version of a battery's tech-note, as Fossil filed them.
func noteVersions(t *testing.T, p *ocxtest.Project, r battery.Report) (texts []string) {
	t.Helper()
	for _, hash := range p.Query(`SELECT uuid FROM tag JOIN tagxref USING (tagid) JOIN blob USING (rid) WHERE tagname = ? ORDER BY rid`, "event-"+path.Base(r.Note)) {
		note, err := p.Repo.Artifact(t.Context(), hash)
		ocxtest.Must(t, err)
		texts = append(texts, note.Text)
	}
	return texts
}

func TestABatteryScoresAModel(t *testing.T) {
	t.Parallel()
	task, model := shippedTask(t, "leap-year"), modeltest.Start(t)
	model.On(cueOf(task), solving(task)...)
	p := withOllama(t, model.URL)

	r := runBattery(t, p, "--model", "tiny", "--task", task.Name, "--trials", "1")
	wantTrials(t, r, "pass")
	got := r.Models[0].Mean
	want := battery.Cost{Steps: 4, Seconds: got.Seconds, Tokens: new(4.0 * (modeltest.InputTokens + modeltest.OutputTokens))}
	if diff := cmp.Diff(want, got); diff != "" || got.Seconds <= 0 {
		t.Errorf("it took %v seconds (-want +got):\n%s", got.Seconds, diff)
	}
	ocxtest.Contains(t, strings.Join(noteVersions(t, p, r), ""), "| tiny | 1 of 1 | 100% | 21% to 100% | 0 | 4 | ", " | 4200 |", "| leap-year | 1 of 1 |")
	if said, _ := p.Text("unaudited"); !strings.Contains(said, "No check-in waits") {
		t.Errorf("the trial waits for an audit:\n%s", said)
	}
	for _, post := range slices.Concat(p.Posts(r.Battery), p.Posts(r.Trials[0].Run)) {
		if strings.Contains(post.Text, "29 28 29") {
			t.Errorf("a hidden test's answer is on the record:\n%s", post.Text)
		}
	}
}
