package checkout

import (
	"context"
	"slices"
	"strings"

	"ocx/internal/checkout"
	"ocx/internal/suggest"
	"ocx/internal/tool"
)

var testTool = tool.Define(tool.Spec{
	Name: "test", Group: group, Where: tool.Checkout, Needs: "i", Changes: true,
	Doc: "Run the project's tests on the checkout as it now is. The answer says whether each passed, with the last 100 lines that it wrote. " +
		"Before save, every test must pass after your last edit.",
}, test)

const (
	noTests = "The project defines no tests: it has none in " + checkout.TestsFile + ", nor a command in " + checkout.TestVariable + "."
	touched = "Files changed while the tests ran, and a pass counts only for the files that it began with. " +
		"Add build output to .gitignore, then test again."
)

type testInput struct {
	Name string `json:"name,omitempty" doc:"one test, as context names it; without it, all"`
	List string `json:"list,omitempty" doc:"run this file's tests in the present folder, as a build does: it need be no checkout, the command line prints all their output, and a pass does not count for save"`
}

type testResult struct {
	Tests    []checkout.Outcome `json:"tests"`
	Unpassed []string           `json:"unpassed,omitempty" doc:"the tests that must still pass before a save"`
	Touched  []string           `json:"touched,omitempty" doc:"the files, not ignored, that changed while the tests ran"`
	Untested string             `json:"untested,omitempty" doc:"with list: why the tests could not run, so that they neither pass nor fail"`
	Note     string             `json:"note,omitempty"`
}

func test(ctx context.Context, call *tool.Call, in testInput) (testResult, error) {
	if in.List != "" {
		return testList(ctx, call, in)
	}
	result := testResult{Tests: []checkout.Outcome{}}
	c, err := checkout.Open(ctx, call.Dir)
	if err != nil {
		return result, err
	}
	defer c.Close()
	all, err := c.Tests()
	if err != nil {
		return result, err
	}
	chosen, err := choose(all, in.Name)
	if len(chosen) == 0 {
		result.Note = noTests
		return result, err
	}
	first, err := c.Snapshot(ctx)
	if err != nil {
		return result, err
	}
	c.Yield()
	files := first
	for _, t := range chosen {
		err := call.Change(running(t), func() error {
			call.Progress("Running %s", t.Name)
			outcome, err := c.Run(ctx, t, files)
			if err == nil {
				result.Tests = append(result.Tests, outcome)
				files, err = c.Snapshot(ctx)
			}
			return err
		})
		if err != nil {
			return result, err
		}
	}
	result.Unpassed = c.Unpassed(all, files)
	if result.Touched = firstOf(first.Differences(files)); len(result.Touched) > 0 {
		result.Note = touched
	}
	return result, nil
}

// running is how a dry run lists a test.
func running(t checkout.Test) string {
	return "run the test " + t.Name + ": " + strings.Join(t.Command, " ")
}

func choose(tests []checkout.Test, name string) ([]checkout.Test, error) {
	if name == "" {
		return tests, nil
	}
	var names []string
	for _, t := range tests {
		if t.Name == name {
			return []checkout.Test{t}, nil
		}
		names = append(names, t.Name)
	}
	return nil, tool.Errorf(tool.NotFound, "there is no test %.80q; %s", name, suggest.Hint(name, names))
}

func (r testResult) Failed() bool {
	return r.Untested != "" || slices.ContainsFunc(r.Tests, failed)
}

func (r testResult) Show(p *tool.Page) {
	for _, o := range r.Tests {
		if o.Passed {
			p.Good("%s passed in %.2fs.", o.Name, o.Seconds)
		} else {
			p.Bad("%s failed: %s.", o.Name, o.Why)
		}
		p.Text(o.Output)
	}
	for _, name := range r.Touched {
		p.Field("changed", name)
	}
	if r.Untested != "" {
		p.Bad("The tests could not run:")
		p.Text(r.Untested)
	}
	if r.Note != "" {
		p.Note("%s", r.Note)
	}
}
