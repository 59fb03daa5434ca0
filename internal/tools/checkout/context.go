package checkout

import (
	"context"
	"strings"

	"ocx/internal/checkout"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

var contextTool = define(tool.Spec{
	Name: "context", Needs: "o",
	Doc: "Say where your work stands: the run's objective, the branch that save commits on, the unsaved changes and the tests. " +
		"Call it first. Then use find and read, change files with edit, run test, and save.",
}, workContext)

type contextResult struct {
	Run       string            `json:"run,omitempty"`
	Objective string            `json:"objective,omitempty" doc:"what the run was asked to do"`
	Login     string            `json:"login,omitempty"`
	Root      string            `json:"root" doc:"the folder that paths start from"`
	Checkin   string            `json:"checkin" doc:"the check-in that the files started from"`
	Branch    string            `json:"branch" doc:"the branch that save commits on"`
	Changes   []checkout.Change `json:"changes" doc:"the first 200 unsaved changes"`
	Changed   int               `json:"changed" doc:"how many there are"`
	Tests     []testState       `json:"tests"`
	Problems  []string          `json:"problems,omitempty" doc:"what could not be found out, and why"`
}

type testState struct {
	Name    string   `json:"name"`
	Command []string `json:"command"`
	Passed  bool     `json:"passed" doc:"whether it has passed on the files as they now are"`
}

func workContext(ctx context.Context, call *tool.Call, c *checkout.Checkout, _ struct{}) (contextResult, error) {
	changes, err := c.Changes(ctx)
	if err != nil {
		return contextResult{}, err
	}
	files, err := c.Snapshot(ctx)
	if err != nil {
		return contextResult{}, err
	}
	// Neither a server that is away nor a broken list of tests is a reason to hide the rest.
	w, serverErr := identify(ctx, call)
	tests, testsErr := c.Tests()
	result := contextResult{
		Run: w.Run, Objective: w.Objective, Login: w.Login, Root: c.Top, Checkin: c.Checkin, Branch: w.branch(c.Branch),
		Changes: firstOf(changes), Changed: len(changes), Tests: []testState{},
	}
	for _, t := range tests {
		result.Tests = append(result.Tests, testState{t.Name, t.Command, c.Passed(t, files)})
	}
	for _, err := range []error{serverErr, testsErr} {
		if err != nil {
			result.Problems = append(result.Problems, err.Error())
		}
	}
	return result, nil
}

func (r contextResult) Show(p *tool.Page) {
	if r.Objective != "" {
		p.Field("objective", r.Objective)
	}
	p.Field("checkout", r.Root+", from "+protocol.Short(r.Checkin))
	p.Field("saves on", r.Branch)
	for _, change := range r.Changes {
		p.Field(change.How, change.Path)
	}
	for _, t := range r.Tests {
		standing := "has not passed on these files"
		if t.Passed {
			standing = "passed"
		}
		p.Field("test "+t.Name, standing+": "+strings.Join(t.Command, " "))
	}
	if more := r.Changed - len(r.Changes); more > 0 {
		p.Note("There are %d more changes.", more)
	}
	for _, problem := range r.Problems {
		p.Bad("%s", problem)
	}
}
