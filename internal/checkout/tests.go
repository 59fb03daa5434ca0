package checkout

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// Where a project's tests are defined: in a file at the checkout's top, or else by a shell command in a variable.
const (
	TestsFile    = "ocx-tests.json"
	TestVariable = "OCX_TEST"
)

const (
	defaultTimeout = protocol.Duration(10 * time.Minute)
	maxTests       = 100
)

// A Test is a command that passes by exiting with 0.
type Test struct {
	Name    string            `json:"name"`
	Command []string          `json:"command"`
	Timeout protocol.Duration `json:"timeout,omitempty"`
}

// Tests returns the project's tests, which may be none.
func (c *Checkout) Tests() ([]Test, error) { return c.testsIn(TestsFile) }

func (c *Checkout) testsIn(list string) ([]Test, error) {
	text, err := c.readText(list)
	if tool.KindOf(err) == tool.NotFound {
		if script := os.Getenv(TestVariable); strings.TrimSpace(script) != "" {
			return []Test{{Name: "test", Command: []string{"/bin/sh", "-c", script}, Timeout: defaultTimeout}}, nil
		}
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	tests, err := parseTests(text)
	if err != nil {
		return nil, tool.Errorf(tool.Invalid, "%s: %w", list, err).
			WithFix(`write it like {"tests": [{"name": "unit", "command": ["make", "test"], "timeout": "10m"}]}`)
	}
	return tests, nil
}

func parseTests(text string) ([]Test, error) {
	var file struct {
		Tests []Test `json:"tests"`
	}
	if err := protocol.DecodeFile(text, &file); err != nil {
		return nil, err
	}
	if file.Tests == nil {
		return nil, errors.New(`it needs the key "tests"`)
	}
	if len(file.Tests) > maxTests {
		return nil, fmt.Errorf("it has more than the limit of %d tests", maxTests)
	}
	for i, t := range file.Tests {
		switch {
		case t.Name == "" || len(t.Command) == 0 || t.Command[0] == "":
			return nil, fmt.Errorf("tests[%d] needs a name and a command", i)
		case slices.ContainsFunc(file.Tests[:i], func(earlier Test) bool { return earlier.Name == t.Name }):
			return nil, fmt.Errorf("two tests are named %.80q", t.Name)
		case t.Timeout == 0:
			file.Tests[i].Timeout = defaultTimeout
		}
	}
	return file.Tests, nil
}

// Passed reports whether the test, the last time that it ran, passed on these very files.
func (c *Checkout) Passed(t Test, files Snapshot) bool { return c.fact(t.noteName()) == t.proof(files) }

// Unpassed returns the names of the tests that have not [Checkout.Passed].
func (c *Checkout) Unpassed(tests []Test, files Snapshot) (names []string) {
	for _, t := range tests {
		if !c.Passed(t, files) {
			names = append(names, t.Name)
		}
	}
	return names
}

func (t Test) noteName() string { return fmt.Sprintf("ocx-test-%x", t.Name) }

// proof is what is noted when the test passes. It starts with the version of its format.
func (t Test) proof(files Snapshot) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q\n", t.Command)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%q %q\n", name, files[name])
	}
	return fmt.Sprintf("1:%x", sum.Sum(nil))
}
