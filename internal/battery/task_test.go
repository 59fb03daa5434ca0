package battery

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// sample is a task, with ~~~ for its fences.
const sample = `Make double.sh double its argument.

### A hint

Multiply.

## File double.sh
~~~sh
#!/bin/sh
	echo "$1"
~~~
## Example two
~~~
sh double.sh 2
~~~
~~~
4
~~~
## Test large
Words here are for the reader.
~~~
sh double.sh '21'
~~~
~~~
42
~~~
## Solution double.sh
~~~
echo $(($1 * 2))
~~~
## Settings
~~~json
{"version": 1, "needs": ["make"]}
~~~
`

func parse(t *testing.T, page string) Task {
	t.Helper()
	task, err := ParseTask("double", page)
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func TestATaskIsReadHoweverItWasSaved(t *testing.T) {
	want := Task{
		Name: "double", Objective: "Make double.sh double its argument.\n\n### A hint\n\nMultiply.",
		Settings: Settings{Version: 1, Needs: []string{"make"}, Timeout: defaultTimeout},
		Files:    map[string]string{"double.sh": "#!/bin/sh\n\techo \"$1\"\n"},
		Solution: map[string]string{"double.sh": "echo $(($1 * 2))\n"},
		Tests:    []Test{{"two", "sh double.sh 2\n", "4\n", true}, {"large", "sh double.sh '21'\n", "42\n", false}},
	}
	for how, page := range map[string]string{
		"plainly":            sample,
		"on Windows":         "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"with backticks":     strings.ReplaceAll(sample, "~~~", "```"),
		"with blank lines":   "\n\n" + strings.ReplaceAll(sample, "\n## ", "\n\n\n## ") + "\n\n",
		"with no last break": strings.TrimSpace(sample),
		"in other letters":   strings.NewReplacer("## File double.sh", "## FILE: `double.sh`  ", "## Test", "##  test ").Replace(sample),
	} {
		if diff := cmp.Diff(want, parse(t, page)); diff != "" {
			t.Errorf("saved %s (-want +got):\n%s", how, diff)
		}
	}
}

func TestABadTaskIsExplained(t *testing.T) {
	const file = "\n~~~\nx\n~~~\n## Settings"
	for _, c := range []struct{ old, new, says string }{
		{"Multiply", "M\x00u\x00", "UTF-8"},
		{"Multiply", strings.Repeat("x", MaxTask), "limit of 256K"},
		{`1, "needs"`, `2, "later"`, "version 2"},
		{`"version": 1, `, "", `{"version": 1}`},
		{`"needs"`, `"need"`, "needs"},
		{`"needs": ["make"]`, `"keep": ["missing"]`, `no file "missing"`},
		{`"needs": ["make"]`, `"keep": ["double.sh"]`, "its solution changes double.sh"},
		{"## Example", "## Sample", `line 12: unknown section "sample"`},
		{"## Test large", "## Example large", "by copying"},
		{"## Test large", "## Test two", "two tests are named two"},
		{"## Test large", "## Test a;b", "name the test"},
		{"42\n", "\n", "must print something"},
		{"42\n", strings.Repeat("42\n", maxAnswer), "cksum"},
		{"~~~\n42\n~~~\n", "", "two fenced blocks"},
		{"## File double.sh", "## File ../double.sh", "cannot name a file"},
		{"## Settings", "## File double.sh" + file, "given twice"},
		{"## Settings", "## File double.sh/x" + file, "both a file and a folder"},
		{"## Settings", "## File tests/run.sh" + file, "writes the file tests/run.sh itself"},
		{parse(t, sample).Objective, "", "say what is to be done"},
	} {
		if _, err := ParseTask("double", strings.Replace(sample, c.old, c.new, 1)); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("with %.40q for %.40q: got %v, want %q", c.new, c.old, err, c.says)
		}
	}
}

// shell runs a script among files, and returns what it printed and whether it exited with 0.
func shell(t *testing.T, files map[string]string, script string) (string, bool) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", script)
	cmd.Dir = dir
	out, err := cmd.Output()
	return string(out), err == nil
}

func wrongWith(t *testing.T, task Task, files map[string]string) string {
	t.Helper()
	printed, _ := shell(t, files, task.planned().script())
	return task.planned().wrong(printed)
}

func TestShippedTasks(t *testing.T) {
	tasks, err := Shipped()
	kinds := map[string]bool{}
	for _, task := range tasks {
		kinds[task.Kind] = true
		t.Run(task.Name, func(t *testing.T) {
			t.Parallel()
			if why := wrongWith(t, task, task.solved()); why != "" {
				t.Errorf("its solution fails: %s", why)
			}
			if out, ok := shell(t, task.solved(), "sh tests/run.sh"); !ok {
				t.Errorf("its solution fails the examples: %s", out)
			}
			if out, ok := shell(t, task.start(), "sh tests/run.sh"); ok {
				t.Errorf("the examples pass with nothing done: %s", out)
			}
			// The files that it may change are all that a lazy answer has to work with.
			quitting := task.start()
			for name := range task.Solution {
				quitting[name] = "exit 0\n"
			}
			for how, files := range map[string]map[string]string{"nothing done": task.start(), "exit 0": quitting} {
				if wrongWith(t, task, files) == "" {
					t.Errorf("it passes with %s", how)
				}
			}
		})
	}
	if err != nil || len(kinds) < 8 {
		t.Errorf("there are %d kinds of task: %v", len(kinds), err)
	}
}

func TestOnlyTheAnswersPass(t *testing.T) {
	task := parse(t, sample)
	for code, why := range map[string]string{
		`echo $(($1 * 2)); echo; exit 1`:           "",
		`echo $(($1 * 2)); echo broken >double.sh`: "", // Each test has its own copy.
		`echo 4`: `the test large printed "4"`,
		`echo $(($1 * 2)); yes '' | head -n 9999; echo x`: "the test two printed",
	} {
		if got := wrongWith(t, task, map[string]string{"double.sh": code}); !strings.HasPrefix(got, why) || (got == "") != (why == "") {
			t.Errorf("%s: got %q, want %q", code, got, why)
		}
	}
	const four, fortyTwo = "NAo=", "NDIK"
	for printed, passes := range map[string]bool{
		"two " + four + "\nlarge " + fortyTwo + "\n": true,
		"":                   false,
		"two " + four + "\n": false,
		"two " + four + "\nlarge " + four + "\nlarge " + fortyTwo + "\n": false,
	} {
		if why := task.planned().wrong(printed); (why == "") != passes {
			t.Errorf("the report %q: got %q", printed, why)
		}
	}
	if script := task.planned().script(); strings.Contains(script, "42") || strings.Contains(script, digest("42")) {
		t.Errorf("the sandbox is given an answer:\n%s", script)
	}
}
