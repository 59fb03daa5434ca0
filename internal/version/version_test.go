package version

import (
	"runtime/debug"
	"testing"
)

func TestName(t *testing.T) {
	revision := debug.BuildSetting{Key: "vcs.revision", Value: "91ed71f22c77be0c3e250920f47bfd4e1f9024d2"}
	for want, settings := range map[string][]debug.BuildSetting{
		"91ed71f22c77":       {revision, {Key: "vcs.modified", Value: "false"}},
		"91ed71f22c77-dirty": {revision, {Key: "vcs.modified", Value: "true"}},
		"unknown":            {{Key: "GOOS", Value: "linux"}},
	} {
		if got := name(settings); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
