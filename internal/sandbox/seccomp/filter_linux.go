//go:build amd64 || arm64

package seccomp

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

// newestCall is the last call that has been judged. Those of the x32 ABI lie beyond it too.
const newestCall = unix.SYS_REMOVEXATTRAT

// refused are the calls that no sandbox may make.
var refused = []uint32{
	// Keyrings belong to no namespace.
	unix.SYS_ADD_KEY, unix.SYS_KEYCTL, unix.SYS_REQUEST_KEY,
	// Large parts of the kernel that builds do without, and that have often been broken into.
	unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_FANOTIFY_INIT,
	// The placing of memory.
	unix.SYS_GET_MEMPOLICY, unix.SYS_SET_MEMPOLICY, unix.SYS_SET_MEMPOLICY_HOME_NODE,
	unix.SYS_MBIND, unix.SYS_MIGRATE_PAGES, unix.SYS_MOVE_PAGES,
	// Reaching into other processes, beyond what a debugger does.
	unix.SYS_KCMP, unix.SYS_PIDFD_GETFD, unix.SYS_PROCESS_MADVISE,
	// Running the machine.
	unix.SYS_ACCT, unix.SYS_CLOCK_SETTIME, unix.SYS_SETTIMEOFDAY, unix.SYS_REBOOT, unix.SYS_SYSLOG, unix.SYS_VHANGUP,
	unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD,
	unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_QUOTACTL, unix.SYS_QUOTACTL_FD, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_LOOKUP_DCOOKIE,
	unix.SYS_LSM_GET_SELF_ATTR, unix.SYS_LSM_SET_SELF_ATTR, unix.SYS_LSM_LIST_MODULES,
}

// hidden are the calls that seem not to exist, so that programs fall back on mount.
var hidden = []uint32{unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK}

// These two lists join those above unless Options.Namespaces is set. A filter cannot read the flags of
// clone3, and programs fall back on clone.
var (
	refusedWithoutNamespaces = []uint32{
		unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT,
		unix.SYS_SETHOSTNAME, unix.SYS_SETDOMAINNAME,
	}
	hiddenWithoutNamespaces = []uint32{unix.SYS_CLONE3, unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR}
)

const (
	newNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

	// Arguments of personality.
	plainLinux      = 0
	noRandomization = 0x0040000
	onlyAsk         = 0xffffffff
)

// What a filter can answer.
const (
	allow      = unix.SECCOMP_RET_ALLOW
	kill       = unix.SECCOMP_RET_KILL_PROCESS
	refuse     = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	noSuchCall = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	noMore     = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSPC) // as from a kernel that allows no more namespaces
	noFamily   = unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)
)

// Offsets in the kernel's struct seccomp_data. Those of arguments are of their lower halves, which is all
// that the kernel heeds of the ones looked at here.
const (
	callNumber       = 0
	callArchitecture = 4
	firstArgument    = 16
	secondArgument   = 24
)

// Filter returns the filter as a classic BPF program, in the form that bwrap's --seccomp reads.
func Filter(o Options) ([]byte, error) {
	families := []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	if o.PacketSockets {
		families = append(families, unix.AF_PACKET)
	}
	checkFamily := slices.Concat(load(firstArgument), ifAmong(families, answer(allow)), answer(noFamily))
	// These two type into a terminal as if its user had.
	checkIoctl := slices.Concat(load(secondArgument), ifAmong([]uint32{unix.TIOCSTI, unix.TIOCLINUX}, answer(refuse)), answer(allow))
	checkPersonality := slices.Concat(load(firstArgument), ifAmong([]uint32{plainLinux, noRandomization, onlyAsk}, answer(allow)), answer(refuse))
	checkClone := slices.Concat(load(firstArgument), when(unix.BPF_JSET, newNamespaces, answer(noMore)), answer(allow))

	checkCall := slices.Concat(
		load(callNumber),
		when(unix.BPF_JGT, newestCall, answer(noSuchCall)),
		when(unix.BPF_JEQ, unix.SYS_IOCTL, checkIoctl),
		when(unix.BPF_JEQ, unix.SYS_PERSONALITY, checkPersonality),
		ifAmong([]uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR}, checkFamily),
		ifAmong(slices.Concat(refused, refusedHere), answer(refuse)),
		ifAmong(hidden, answer(noSuchCall)),
	)
	if !o.Namespaces {
		checkCall = slices.Concat(
			checkCall,
			when(unix.BPF_JEQ, unix.SYS_CLONE, checkClone),
			ifAmong(refusedWithoutNamespaces, answer(refuse)),
			ifAmong(hiddenWithoutNamespaces, answer(noSuchCall)),
		)
	}
	checkCall = append(checkCall, answer(allow)...)
	whole := slices.Concat(load(callArchitecture), when(unix.BPF_JEQ, architecture, checkCall), answer(kill))
	return binary.Append(nil, binary.NativeEndian, whole)
}

// A program is a piece of a filter. One that is jumped over has at most 255 instructions.
type program []unix.SockFilter

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func answer(verdict uint32) program { return program{{Code: unix.BPF_RET | unix.BPF_K, K: verdict}} }

// when runs then if the loaded word passes the test against value.
func when(test uint16, value uint32, then program) program {
	return append(program{{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(len(then))}}, then...)
}

// ifAmong runs then if the loaded word is one of values.
func ifAmong(values []uint32, then program) program {
	var p program
	last := len(values) - 1
	for i, value := range values[:last] {
		p = append(p, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(last - i)})
	}
	return append(p, when(unix.BPF_JEQ, values[last], then)...)
}
