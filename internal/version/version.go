// Package version says which release of OCX this program is.
package version

import "runtime/debug"

// commit is set by the linker, when the Makefile builds.
var commit string

// String returns the release's name.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && commit == "" {
		return info.Main.Version
	}
	return commit
}
