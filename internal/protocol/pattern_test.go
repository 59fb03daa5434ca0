package protocol

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fuzztest"
)

const layers = `{
  "sandbox": {"read_only": [], "network": {"allow": ["*.example.org:443"]}},
  "limits": {"wall": "30d", "memory": "256M"},
  "process": {"command": ["a"], "keep": {"stdout": 0}}
}`

func TestAPatternIsTheSameHoweverItIsSaved(t *testing.T) {
	want := Layers{
		Sandbox: &Sandbox{ReadOnly: []string{}, Network: Network{Allow: []string{"*.example.org:443"}}},
		Limits:  Limits{Wall: Duration(30 * day), Memory: 256 << 20},
		Process: Process{Command: []string{"a"}, Keep: Keep{Stdout: new(Size(0))}},
	}
	page := fenced(layers)
	for name, text := range map[string]string{
		"bare":             layers,
		"bare, marked":     "\ufeff\r\n" + layers,
		"fenced":           page,
		"CRLF and a mark":  "\ufeff" + strings.ReplaceAll(page, "\n", "\r\n"),
		"tildes":           strings.ReplaceAll(page, "```", "~~~"),
		"a long fence":     strings.ReplaceAll(page, "```", "````"),
		"capitals":         strings.NewReplacer("json", " JSON ", "30d", "30D", "256M", "256 mb").Replace(page),
		"words after":      page + "\n\nMore words.\n\n```sh\nocx create\n```\n",
		"an earlier block": fenced(`{"example": 1}`) + "\n\n" + page,
		"a quoted block":   page + "\n\n````md\n" + fenced("{}") + "\n````",
		"written by us":    string(marshal(want)),
	} {
		got, err := ParsePattern(text)
		if diff := cmp.Diff(want, got.Layers); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestVersion1Names(t *testing.T) {
	old := `{"sandbox":{"capabilities":["x"],"files":[{"at":"/a","text":"$$user$$"}],"own_session":true,"ends_with_node":true},"process":{"shares":[{"at":"a","as":"b"}]}}`
	now := strings.NewReplacer("capabilities", "linux_capabilities", "files", "created_files", "own_session", "isolate_terminal", "_node", "_parent", "shares", "unversioned_files").Replace(old)
	a, errA := ParsePattern(old)
	b, errB := ParsePattern(now)
	if diff := cmp.Diff(a, b); diff != "" || errA != nil || errB != nil {
		t.Error(errA, errB, diff)
	}
}

func TestWhatIsWrongIsNamed(t *testing.T) {
	for page, want := range map[string]string{
		"Words.":                                          "holds no JSON",
		"```json\n{}":                                     "line 1: the json block is never closed",
		fenced("{\n \"é\": ]}"):                           "line 5, column 7",
		`{"prcess": {}}`:                                  `unknown key "prcess"; did you mean "process"?`,
		`{"process": {"Command": []}}`:                    `process: unknown key "Command"; did you mean "command"?`,
		`{"process": {"command": "make"}}`:                "process.command: write a list",
		`{"process": {"command": ["a", 1]}}`:              "process.command[1]: write text",
		`{"sandbox": {"files": [], "created_files": []}}`: "old name",
		`{"process": ` + strings.Repeat("[", 70) + strings.Repeat("]", 70) + `}`: "limit of 64",
	} {
		if _, err := ParsePattern(page); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", page, err, want)
		}
	}
	for set, want := range map[string]string{
		`process.command=[]`:                                    "process.command is required",
		`limits.cpu=-1`:                                         "not below zero",
		`limits.memory=99999999999T`:                            "whole size",
		`sandbox.network=yes`:                                   "true, false",
		`sandbox.network={"alow":[]}`:                           `did you mean "allow"`,
		`sandbox.network={"allow":["https://example.com"]}`:     "is no host",
		`sandbox.read_only=["usr"]`:                             "in full",
		`sandbox.tmp=$$workspace$$/tmp`:                         "with no variable",
		`process.hears=["*"]`:                                   "for a session",
		`process.reply=stdout`:                                  "password",
		`process.keep.stdout_when=allways`:                      `did you mean "always"`,
		`process.branches=["["]`:                                "no glob",
		`process.user=$$run$$`:                                  "process.user",
		`process.cwd=$$objective$$`:                             "free text",
		`process.cwd=$$tree$$`:                                  "checkout or files step",
		`process.command=["$$secret:key$$"]`:                    "a secret may stand only",
		`process.env.K=$$secret.key$$`:                          `did you mean "secret:key"`,
		`process.env.K=$$with:x$$`:                              "unknown variable",
		`process.env.K=$$service:x$$`:                           "unknown variable",
		`process.env.K="a\u0000"`:                               "NUL",
		`process.command.3=x`:                                   "no place in a list",
		`workspace=[{"step":"clon"}]`:                           `did you mean "clone"`,
		`workspace=[{"step":"clone"}]`:                          `needs "into"`,
		`workspace=[{"step":"password","at":"x"}]`:              `takes no "at"`,
		`workspace=[{"step":"checkout","into":"x"}]`:            "clone step before it",
		`workspace=[{"step":"directory","at":"$$workspace$$"}]`: "this step makes",
		`parameters.model={}`:                                   "--with model=VALUE",
		`parameters.model={"default":"a b","matches":"[a-z]+"}`: "does not match",
	} {
		if _, err := (Run{}).Compose(layers, nil, set); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", set, err, want)
		}
	}
}

func TestParametersAndVariables(t *testing.T) {
	const page = `{"parameters": {
		"model": {"default": "", "flag": "-m"},
		"mode": {"default": "none", "choices": [{"name": "none", "args": []}, {"name": "two", "args": ["a", "b"], "set": {"limits.cpu": 5}}]}},
		"process": {"command": ["x", "$$with:model$$", "$$with:mode$$", "$$with:mode$$ $$ $$user$$ $$objective$$"]}}`
	for _, c := range []struct {
		with map[string]string
		want []string
		cpu  int
	}{
		{nil, []string{"x", "none $$ u $$run$$"}, 0},
		{map[string]string{"model": "$$node$$", "mode": "two"}, []string{"x", "-m", "$$node$$", "a", "b", "two $$ u $$run$$"}, 5},
	} {
		composed, err := Run{Objective: "$$run$$", With: c.with}.Compose(page, nil)
		if err != nil {
			t.Fatal(err)
		}
		_, m, _ := Read(composed.Message("node", "").Text("A run."))
		run, err := ParseRun(m.Run)
		got := run.Values().Set(VarProcessUser, "u").Command(run.Process.Command)
		if diff := cmp.Diff(c.want, got); diff != "" || err != nil || run.Limits.CPU != c.cpu || Difference(run.Layers, composed.Layers) != "" {
			t.Errorf("with %v: %v, cpu %d\n%s", c.with, err, run.Limits.CPU, diff)
		}
	}
}

// FuzzRun checks that any run is refused or else means the same when it is written again.
func FuzzRun(f *testing.F) {
	f.Add(layers)
	f.Add(`{"with":{"a":"b"},"parameters":{"a":{"choices":[{"name":"b","set":{"process.command":["x"]}}]}},"sandbox":{"network":null}}`)
	f.Fuzz(fuzztest.Varied(func(t *testing.T, text string) {
		run, err := ParseRun([]byte(text))
		if err != nil {
			return
		}
		if again, err := ParseRun(marshal(run)); err != nil || Difference(run.Layers, again.Layers) != "" {
			t.Errorf("%s: %v", marshal(run), err)
		}
	}))
}
