package protocol

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseEnvironmentNamesTheProblem(t *testing.T) {
	for page, want := range map[string]string{
		"Words alone.":                       "holds no JSON",
		"Words.\n```json\n{\"test\" 1}\n```": "line 3, column 9",
		`{"alow": []}`:                       `unknown key "alow"`,
		`{"test": ["make"]}`:                 "test: write text",
		`{"allow": ["http://a.example"]}`:    `allow: "http://a.example" is no host`,
		`{"programs": ["bin/go"]}`:           "programs: write",
		`{"env": {"A=B": ""}}`:               "cannot name a variable",
		`{"env": {"A": "$$workspce$$"}}`:     "env.A: unknown variable",
		`{"caches": {"../c": "/c"}}`:         "cannot name a cache",
		`{"caches": {"c": "c"}}`:             "caches.c: write the path",
		`{"files": {"/f": "$$secret:k$$"}}`:  "files./f: a secret may stand only",
		`{"setup": "echo $$secret:k$$"}`:     "setup: a secret may stand only",
		`{"services": {"m": "a.example"}}`:   "services.m: url",
	} {
		if _, err := ParseEnvironment(page); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", page, err, want)
		}
	}
}

func TestEnvironmentPageKeepsTheRest(t *testing.T) {
	e := Environment{Test: "a && b"}
	const object = "{\n  \"test\": \"a && b\"\n}"
	for page, want := range map[string]string{
		"":         "```json\n" + object + "\n```\n",
		"Words.\n": "Words.\n\n```json\n" + object + "\n```\n",
		"{\n}\n":   object,
		"\ufeffBefore.\r\n~~~JSON\r\n{\r\n}\r\n~~~\r\nAfter.": "Before.\n~~~JSON\n" + object + "\n~~~\nAfter.",
	} {
		got := e.Page(page)
		if read, err := ParseEnvironment(got); got != want || err != nil || !cmp.Equal(read, e) {
			t.Errorf("%q became %q, read as %+v, %v; want %q", page, got, read, err, want)
		}
	}
}

func TestMerge(t *testing.T) {
	e := Environment{
		Programs: []string{"go", "make"}, Env: map[string]string{"A": "theirs", "B": "theirs"}, Allow: []string{"a.example"},
		Files: map[string]string{"/f": "theirs", "/g": "theirs"}, Caches: map[string]string{"b": "/b", "a": "/a", "own": "/c"},
		Setup: "prepare", Test: "check", Services: map[string]string{"model": "http://near.example", "other": "http://other.example"},
	}
	const setup = `{"step": "command", "command": ["/bin/sh", "-c", "--", "prepare"]}`
	for name, c := range map[string]struct{ pattern, want string }{
		"the pattern wins": {
			`{"workspace": [{"step": "cache", "name": "own", "at": "/own"}],
			  "sandbox": {"programs": ["make"], "network": {"allow": ["b.example"]}, "created_files": [{"at": "/f", "text": "mine"}]},
			  "process": {"env": {"A": "mine", "OCX_TEST": "mine"}, "services": {"model": {"url": "http://far.example", "meter": "openai"}}}}`,
			`{"workspace": [{"step": "cache", "name": "own", "at": "/own"}, {"step": "cache", "name": "a", "at": "/a", "shared": true},
			                {"step": "cache", "name": "b", "at": "/b", "shared": true}, ` + setup + `],
			  "sandbox": {"programs": ["make", "go"], "network": {"allow": ["b.example", "a.example"]},
			              "created_files": [{"at": "/f", "text": "mine"}, {"at": "/g", "text": "theirs"}]},
			  "process": {"env": {"A": "mine", "B": "theirs", "OCX_TEST": "mine"}, "services": {"model": {"url": "http://near.example", "meter": "openai"}}}}`,
		},
		"no sandbox": {`{}`, `{"workspace": [` + setup + `], "process": {"env": {"A": "theirs", "B": "theirs", "OCX_TEST": "check"}}}`},
	} {
		layers := func(page string) Layers {
			p, err := ParsePattern(page)
			if err != nil {
				t.Fatal(err)
			}
			return p.Layers
		}
		before := layers(c.pattern)
		if diff := cmp.Diff(layers(c.want), before.Merge(e)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if diff := cmp.Diff(layers(c.pattern), before); diff != "" {
			t.Errorf("%s: Merge changed its layers:\n%s", name, diff)
		}
	}
	if got := (Layers{Sandbox: &Sandbox{Network: Network{Host: true}}}).Merge(e).Sandbox.Network; got.Allow != nil {
		t.Errorf("the host's network gained an allow-list: %+v", got)
	}
}

func TestComposeAsksForTheEnvironmentOnlyIfNeeded(t *testing.T) {
	errBroken := errors.New("broken")
	broken := func() (Environment, error) { return Environment{}, errBroken }
	if _, err := (Run{}).Compose(`{"process": {"command": ["true"]}}`, broken); err != nil {
		t.Errorf("without the environment: %v", err)
	}
	if _, err := (Run{}).Compose(`{"environment": true, "process": {"command": ["true"]}}`, broken); !errors.Is(err, errBroken) {
		t.Errorf("with it: %v", err)
	}
}
