package seccomp

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_AARCH64

// refusedHere are the refused calls that only this architecture has.
var refusedHere []uint32
