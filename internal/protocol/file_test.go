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
