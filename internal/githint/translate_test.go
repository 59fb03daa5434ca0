package githint

import (
	"strings"
	"testing"
)

func TestAHintDoesNoMoreThanWasAsked(t *testing.T) {
	for typed, want := range map[string]string{
		"checkout .":         "fossil revert .",
		"checkout HEAD .":    "fossil revert .",
		"checkout -- a b":    "fossil revert a b",
		"stash --quiet pop":  "fossil stash pop",
		"stash push -m drop": "fossil stash save -m WIP",
		"stash":              "fossil stash save -m WIP",
	} {
		if got := translate(strings.Fields(typed), nil); got != want {
			t.Errorf("git %s: got %q, want %q", typed, got, want)
		}
	}
}
