package protocol

import (
	"strings"
	"testing"
)

func TestAPageThatWouldBeMisreadNamesTheCause(t *testing.T) {
	for page, want := range map[string]string{
		fenced("{\"limits\": {\"cpu\": 1},\n\"limits\": {}}"):      `line 5: the key "limits" is given twice`,
		`{"workspace": [{"step": "clone", "\u0073tep": "files"}]}`: `the key "step" is given twice`,
		`{"process": {"command": ["caf` + "\xe9" + `"]}}`:          "save it as UTF-8",
		strings.ReplaceAll(fenced("{}"), "\n", "\r"):               "CR alone",
	} {
		if _, err := ParsePattern(page); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", page, err, want)
		}
	}
	if _, err := ParsePattern(`{"workspace": [{"step": "step"}, {"step": "at", "at": "step"}]}`); err != nil {
		t.Errorf("a key of two objects, or one that is also a value: %v", err)
	}
}

func TestAWrittenFileMayStateItsVersion(t *testing.T) {
	var own struct {
		Version int `json:"version"`
	}
	for name, read := range map[string]func(string) error{
		"a pattern":       func(text string) error { _, err := ParsePattern(fenced(text)); return err },
		"the environment": func(text string) error { _, err := ParseEnvironment(text); return err },
		"a file":          func(text string) error { return DecodeFile(text, new(struct{})) },
		"one that asks":   func(text string) error { return DecodeFile(text, &own) },
	} {
		if err := read(`{"version": 1}`); err != nil {
			t.Errorf("%s of version 1: %v", name, err)
		}
		for text, want := range map[string]string{
			`{"a_later_key": 1, "version": 2}`: "version 2, and this OCX knows only version 1; upgrade OCX",
			`{"version": "1"}`:                 "version: write a whole number",
		} {
			if err := read(text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s %s gave %v, want %q", name, text, err, want)
			}
		}
	}
	if own.Version != 1 {
		t.Errorf("a struct that asks for the version got %d", own.Version)
	}
}
