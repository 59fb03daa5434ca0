// Package system names the paths of its host that a sandbox shows by default. It does no I/O, so the
// rules of what a run may ask for can use it too.
package system

import "slices"

// Paths returns them all: programs, libraries, and what these need of /etc, which holds no secret.
func Paths() []string {
	return slices.Concat(Folders(), Tables(), []string{"/etc/alternatives", "/etc/ssl/certs", "/etc/terminfo", "/etc/hosts", "/etc/resolv.conf"})
}

// Folders returns those of the paths that hold programs and libraries.
func Folders() []string { return []string{"/usr", "/bin", "/sbin", "/lib", "/lib64"} }

// Tables returns those of the paths that are small files, which the host's tools replace whole. A mount
// of one would go on showing the old file, so a copy does as well.
func Tables() []string {
	return []string{"/etc/ld.so.cache", "/etc/localtime", "/etc/nsswitch.conf", "/etc/os-release", "/etc/protocols", "/etc/services"}
}
