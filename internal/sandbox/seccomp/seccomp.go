// Package seccomp makes the filter of a sandbox's system calls.
//
// It refuses what Docker's default profile refuses and what Flatpak's does, with two exceptions. Debuggers
// may trace and may switch off address randomization, and [Options] can allow what a nested sandbox needs.
// A call that is newer than this package is answered as an older kernel would, so a new kernel opens nothing.
//
// The filter knows the 64-bit calls of amd64 and arm64. It kills a program that makes 32-bit calls, which
// have other numbers.
package seccomp

// Options say what a filter allows beyond the least.
type Options struct {
	// Namespaces allows making and entering namespaces, and mounting in them.
	Namespaces bool
	// PacketSockets allows AF_PACKET.
	PacketSockets bool
}
