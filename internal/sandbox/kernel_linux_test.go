package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// systemCall is a command that makes one call with numbers for arguments, and prints its errno.
func systemCall(numbers ...int) Command {
	c := Command{Args: []string{"perl", "-e", `my ($call, @args) = map { $_ + 0 } @ARGV; print syscall($call, @args, 0, 0, 0) < 0 ? $! + 0 : 0`}}
	for _, n := range numbers {
		c.Args = append(c.Args, fmt.Sprint(n))
	}
	return c
}

// Each call has arguments with which it does nothing, and which get another answer where there is no filter.
func TestSystemCallsAreFiltered(t *testing.T) {
	spec := testSpec()
	plain := open(t, spec)
	spec.Nested = true
	nested := open(t, spec)
	for name, c := range map[string]struct {
		call          []int
		plain, nested unix.Errno
	}{
		"add_key":              {[]int{unix.SYS_ADD_KEY}, unix.EPERM, unix.EPERM},
		"keyctl":               {[]int{unix.SYS_KEYCTL, -1}, unix.EPERM, unix.EPERM},
		"request_key":          {[]int{unix.SYS_REQUEST_KEY}, unix.EPERM, unix.EPERM},
		"io_uring":             {[]int{unix.SYS_IO_URING_SETUP}, unix.EPERM, unix.EPERM},
		"mbind":                {[]int{unix.SYS_MBIND, 1}, unix.EPERM, unix.EPERM},
		"fsconfig":             {[]int{unix.SYS_FSCONFIG, -1}, unix.ENOSYS, unix.ENOSYS},
		"a newer call":         {[]int{unix.SYS_OPEN_TREE_ATTR, -1}, unix.ENOSYS, unix.ENOSYS},
		"vsock":                {[]int{unix.SYS_SOCKET, unix.AF_VSOCK}, unix.EAFNOSUPPORT, unix.EAFNOSUPPORT},
		"packet socket":        {[]int{unix.SYS_SOCKET, unix.AF_PACKET, unix.SOCK_RAW}, unix.EAFNOSUPPORT, unix.EAFNOSUPPORT},
		"unix socket":          {[]int{unix.SYS_SOCKET, unix.AF_UNIX, unix.SOCK_STREAM}, 0, 0},
		"typing":               {[]int{unix.SYS_IOCTL, -1, unix.TIOCSTI}, unix.EPERM, unix.EPERM},
		"typing, in high bits": {[]int{unix.SYS_IOCTL, -1, 1<<32 | unix.TIOCSTI}, unix.EPERM, unix.EPERM},
		"another ioctl":        {[]int{unix.SYS_IOCTL, -1, unix.TIOCGWINSZ}, unix.EBADF, unix.EBADF},
		"another personality":  {[]int{unix.SYS_PERSONALITY, 0x0400000}, unix.EPERM, unix.EPERM},
		"no randomization":     {[]int{unix.SYS_PERSONALITY, 0x0040000}, 0, 0},
		"ptrace":               {[]int{unix.SYS_PTRACE, unix.PTRACE_CONT, 1 << 21}, unix.ESRCH, unix.ESRCH},
		"unshare":              {[]int{unix.SYS_UNSHARE}, unix.EPERM, 0},
		"clone a namespace":    {[]int{unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS}, unix.ENOSPC, unix.EINVAL},
		"clone3":               {[]int{unix.SYS_CLONE3}, unix.ENOSYS, unix.EINVAL},
	} {
		t.Run(name, func(t *testing.T) {
			wantOutput(t, plain, systemCall(c.call...), fmt.Sprint(int(c.plain)))
			wantOutput(t, nested, systemCall(c.call...), fmt.Sprint(int(c.nested)))
		})
	}
}

const testKey = "ocx-test-key"

func TestABoxHasAKeyringOfItsOwn(t *testing.T) {
	// The thread ends with the test, and the test's keyring with it.
	runtime.LockOSThread()
	must(unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0))
	key := must(unix.AddKey("user", testKey, []byte("made by the test"), unix.KEY_SPEC_SESSION_KEYRING))
	// The kernel lists it only to those who have its keyring, and whose user namespace knows its owner.
	const onlyItsPossessor = 0x3f000000
	check(unix.KeyctlSetperm(key, onlyItsPossessor))
	if os.Geteuid() == 0 {
		must(unix.KeyctlInt(unix.KEYCTL_CHOWN, key, hostUID, -1, 0))
	}
	// Only a new process has the test's keyring in all its threads.
	holder := exec.Command(self)
	holder.Env = append(os.Environ(), roleVariable+"=keys")
	if got := string(must(holder.Output())); got != "1\n0\n" {
		t.Errorf("the key is listed %q times, want once in an unconfined box and never in a sandbox", got)
	}
}

// countTestKey prints how often testKey is listed in an unconfined box, and then in a sandbox.
func countTestKey() {
	for _, spec := range []Spec{{Unconfined: true}, testSpec()} {
		box := must(Open(context.Background(), spec))
		count := Command{Args: []string{"grep", "-c", testKey, "/proc/keys"}, Stdout: os.Stdout}
		must(must(box.Start(count)).Wait())
		check(box.Close(0))
	}
}
