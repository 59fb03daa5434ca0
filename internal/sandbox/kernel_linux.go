package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ocx/internal/sandbox/seccomp"
)

// filter returns a file that holds the box's filter of system calls.
func (l *layout) filter() (*os.File, error) {
	has := func(capability string) bool {
		return slices.ContainsFunc(l.Capabilities, func(c string) bool { return strings.EqualFold(c, capability) || strings.EqualFold(c, "ALL") })
	}
	program, err := seccomp.Filter(seccomp.Options{
		Namespaces:    l.Nested || has("CAP_SYS_ADMIN") || has("CAP_SYS_CHROOT"),
		PacketSockets: has("CAP_NET_RAW"),
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoSandbox, err)
	}
	return memoryFile(string(program))
}

// leaveKeyring gives the calling thread, and so all that it starts, an empty session keyring. The filter
// keeps programs from asking for keys, but the kernel would still use the holder's on their behalf.
func leaveKeyring() error {
	_, err := unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	switch {
	case err == nil, errors.Is(err, unix.ENOSYS), errors.Is(err, unix.EPERM): // The host, or a container, has no keyrings for us.
		return nil
	case errors.Is(err, unix.EDQUOT):
		return fmt.Errorf("%w: each takes a keyring, and this user may have no more. Raise the limit: sudo sysctl kernel.keys.maxkeys=2000", ErrNoSandbox)
	}
	return fmt.Errorf("give the sandbox a keyring of its own: %w", err)
}
