package battery

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
)

// taskVersion is the newest version of a task's format.
const taskVersion = 1

// Limits on a task. All that its tests print has to fit in one `ended`.
const (
	MaxTask   = 256 << 10
	maxTests  = 40
	maxAnswer = 2 << 10
)

const defaultTimeout = protocol.Duration(30 * time.Second)

// A Task is a piece of work, and the tests that tell whether it has been done.
type Task struct {
	Name      string
	Objective string
	Settings
	Files    map[string]string // what the model starts from, by path
	Solution map[string]string // the files that a known-good solution changes or adds
	Tests    []Test
}

// Settings are the JSON of a task.
type Settings struct {
	Version int               `json:"version"`
	Kind    string            `json:"kind,omitempty"`
	Needs   []string          `json:"needs,omitempty"`   // programs to find on the node
	Keep    []string          `json:"keep,omitempty"`    // files that the model must leave as they are
	Timeout protocol.Duration `json:"timeout,omitempty"` // of each test
}

// A Test is a shell script, and what it prints once the work is done.
type Test struct {
	Name, Script, Answer string
	Example              bool // the model is given it
}

func (t Task) check() error {
	switch {
	case !protocol.IsName(t.Name):
		return errors.New("its file's name is its own: " + protocol.NameRule)
	case t.Version == 0:
		return fmt.Errorf(`it needs the section "## Settings", with a block that holds {"version": %d}`, taskVersion)
	case t.Objective == "":
		return errors.New("say what is to be done, before the first section")
	case len(t.Tests) > maxTests:
		return fmt.Errorf("it has more than the limit of %d tests", maxTests)
	case !slices.ContainsFunc(t.Tests, func(test Test) bool { return !test.Example }):
		return errors.New(`it needs a section "## Test NAME": a model could pass examples alone by copying their answers`)
	}
	for _, name := range t.Keep {
		if _, has := t.Files[name]; !has {
			return fmt.Errorf("keep: it has no file %.80q", name)
		}
	}
	for _, name := range t.kept() {
		if _, changes := t.Solution[name]; changes {
			return fmt.Errorf("its solution changes %s, which must be left as it is", name)
		}
	}
	for name := range t.examples() {
		if _, has := t.Files[name]; has {
			return fmt.Errorf("the battery writes the file %s itself; give yours another name", name)
		}
	}
	all := t.solved()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if artifact.Resembles([]byte(all[name])) {
			return fmt.Errorf("Fossil could take %s for one of its own artifacts", name) //nolint:staticcheck // It is a name.
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, has := all[dir]; has {
				return fmt.Errorf("%s is both a file and a folder", dir)
			}
		}
	}
	return nil
}

// exampleRunner runs the examples for the model, in the way that they are run for the score.
const exampleRunner = `#!/bin/sh
# Runs each tests/NAME.test in a copy of this folder. It passes if it prints what tests/NAME.out holds.
status=0
for test in tests/*.test; do
	[ -f "$test" ] || continue
	copy=$(mktemp -d) && cp -R . "$copy" && rm -f "$copy/.fslckout" || exit
	got=$(cd "$copy" && timeout -k 1 %d sh "$test" </dev/null)
	want=$(cat "${test%%.test}.out")
	rm -rf "$copy"
	if [ "$got" = "$want" ]; then
		echo "$test passed"
	else
		printf '%%s failed.\nIt should print:\n%%s\nIt printed:\n%%s\n' "$test" "$want" "$got"
		status=1
	fi
done
exit $status
`

// examples returns the files with which a model tests its own work.
func (t Task) examples() map[string]string {
	files := map[string]string{
		"ocx-tests.json": `{"tests": [{"name": "examples", "command": ["sh", "tests/run.sh"]}]}` + "\n",
		"tests/run.sh":   fmt.Sprintf(exampleRunner, seconds(t.Timeout)),
	}
	for _, test := range t.Tests {
		if test.Example {
			files["tests/"+test.Name+".test"], files["tests/"+test.Name+".out"] = test.Script, test.Answer
		}
	}
	return files
}

// seconds rounds up, since timeout(1) takes 0 for no limit.
func seconds(d protocol.Duration) int { return int((time.Duration(d) + time.Second - 1) / time.Second) }

// kept returns the files that fail a trial which changes them.
func (t Task) kept() []string {
	return append(slices.Sorted(maps.Keys(t.examples())), t.Keep...)
}

// start returns every file that a trial begins with.
func (t Task) start() map[string]string {
	files := t.examples()
	maps.Copy(files, t.Files)
	return files
}

// solved returns start, with the solution applied.
func (t Task) solved() map[string]string {
	files := t.start()
	maps.Copy(files, t.Solution)
	return files
}

const rules = "\n\nCommit your work: only your last check-in is scored, by the examples in tests/ and by tests that you are not shown. " +
	"`ocx test` runs the examples. Nobody will answer a question. Leave these files as they are: "

// planned returns what the record holds of t, but for its check-ins.
func (t Task) planned() plannedTask {
	p := plannedTask{Name: t.Name, Needs: t.Needs, Timeout: t.Timeout, Keep: t.kept()}
	p.Objective = t.Objective + rules + strings.Join(p.Keep, ", ") + "."
	for _, test := range t.Tests {
		p.Tests = append(p.Tests, plannedTest{test.Name, test.Script, digest(test.Answer)})
	}
	return p
}
