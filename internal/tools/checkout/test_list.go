package checkout

import (
	"context"
	"slices"
	"strings"

	"ocx/internal/checkout"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// testList tests a plain folder, as a build does. What keeps it from testing is part of its result,
// so that its exit status can tell that from a failure.
func testList(ctx context.Context, call *tool.Call, in testInput) (testResult, error) {
	result := testResult{Tests: []checkout.Outcome{}}
	if err := runList(ctx, call, in, &result); ctx.Err() != nil {
		return result, err
	} else if err != nil {
		result.Untested = strings.TrimSpace(err.Error() + "\n" + tool.FixOf(err))
	}
	if call.OnPrint != nil {
		dropRepeats(result.Tests)
	}
	// Only the end of a build's output goes on the record, and it must show what went wrong.
	failures := slices.DeleteFunc(slices.Clone(result.Tests), func(o checkout.Outcome) bool { return o.Passed })
	result.Tests = append(slices.DeleteFunc(result.Tests, failed), failures...)
	if len(failures) > 0 && !slices.ContainsFunc(failures, func(o checkout.Outcome) bool { return !o.NoProgram }) {
		result.Untested = "a program that the tests need was not found; an admin can add it with: ocx environment --program NAME"
	}
	return result, nil
}

// dropRepeats clears the output of tests that have printed all theirs already. It keeps that of a
// failure which a later test's has followed.
func dropRepeats(outcomes []checkout.Outcome) {
	for i := range outcomes {
		if outcomes[i].Passed || i == len(outcomes)-1 {
			outcomes[i].Output = ""
		}
	}
}

func runList(ctx context.Context, call *tool.Call, in testInput, result *testResult) error {
	folder, err := checkout.OpenFolder(call.Dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	tests, err := folder.Tests(in.List)
	if err == nil {
		tests, err = choose(tests, in.Name)
	}
	if err == nil && len(tests) == 0 {
		err = tool.Errorf(tool.Setup, "there are no tests in %s, nor a command in %s", in.List, checkout.TestVariable).
			WithFix("commit the list to trunk, or set \"test\" on the wiki page %s", protocol.EnvironmentPage)
	}
	for _, t := range tests {
		if err != nil {
			break
		}
		err = call.Change(running(t), func() error {
			output := tool.Printer{Call: call}
			if len(tests) > 1 {
				call.Print("Running " + t.Name + ".")
			}
			outcome, err := folder.Run(ctx, t, &output)
			output.Flush()
			result.Tests = append(result.Tests, outcome)
			return err
		})
	}
	return err
}

func failed(o checkout.Outcome) bool { return !o.Passed }

// ExitStatus tells tests that could not run from tests that failed.
func (r testResult) ExitStatus() int {
	if r.Untested != "" {
		return protocol.CouldNotTest
	}
	return 0
}
