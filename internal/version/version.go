// Package version says which release of OCX this program is.
//
// The name is that of the commit, which the go command notes in every build from a git clone or a
// Fossil checkout. It has the same 12 digits as the name of a staged release.
package version

import (
	"fmt"
	"runtime/debug"
)

// commit is set with the linker's -X, for a build from sources that are under no version control.
var commit string

// String returns the release's name.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && commit == "" {
		return name(info.Settings)
	}
	return commit
}

func name(settings []debug.BuildSetting) string {
	revision, dirty := "unknown", ""
	for _, s := range settings {
		switch {
		case s.Key == "vcs.revision":
			revision = s.Value
		case s.Key == "vcs.modified" && s.Value == "true":
			dirty = "-dirty"
		}
	}
	return fmt.Sprintf("%.12s%s", revision, dirty)
}
