package protocol

import (
	"strings"
	"testing"
)

func TestAScreenIsKnownOnlyByItsWholeShape(t *testing.T) {
	s := Screen{Shape: `Delete .*\?\n1\. Yes\n2\. No|Trust\?`}
	const menu = "Delete all?\n1. Yes\n2. No"
	for text, want := range map[string]string{
		"earlier\n" + menu:        menu,
		menu + "\n3. Always":      "",
		menu + "\n> a new prompt": "",
		"1. Yes\n2. No":           "",
		"Trust?\nOr not?":         "",
	} {
		if got := s.Find(text); got != want {
			t.Errorf("in %q, found %q, want %q", text, got, want)
		}
	}
}

func TestBadControlsAreRefused(t *testing.T) {
	for process, want := range map[string]string{
		`"interrupt_keys": "x"`:                                                                     "for a terminal",
		`"terminal": true, "screens": [{"shape": "a"}]`:                                             "screens[0]",
		`"terminal": true, "compact": {"command": ["a"], "done": "b"}`:                              "a line for a terminal",
		`"terminal": true, "compact": {"line": "a", "done": "("}`:                                   "compact.done",
		`"session": true, "compact": {"done": "b"}`:                                                 "process.compact",
		`"session": true, "deliveries": "start", "compact": {"command": ["$$nope$$"], "done": "b"}`: "unknown variable",
	} {
		_, err := ParseRun([]byte(`{"objective": "Work.", "process": {"command": ["sh"], ` + process + `}}`))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", process, err, want)
		}
	}
}
