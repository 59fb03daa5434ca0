// Package sandbox runs untrusted programs under bubblewrap, and makes sure
// that they end.
//
//	holder        the caller of Open
//	 └ bwrap      never the host's root
//	    └ init    this same executable, as pid 1 of the box
//	       └ programs
//
// A [Box] is one sandbox, in which programs are started in turn or at once.
// The holder and init share a socket that is both control channel and lifeline.
//
// Invariants:
//   - No program runs but by [Box.Start], so a stop cannot lose a race with a start.
//   - When the lifeline closes, however the holder ended, init kills all and exits.
//   - When init has ended the kernel has emptied the box, and only then does
//     [Box.Close] return. Nothing outside a box is signalled by a stored number.
//   - A box has an empty keyring of its own, and package seccomp filters its system calls.
//   - Neither paths nor environments pass through bwrap's command line, which
//     any user of the host can read.
//
// Every binary that opens a box calls [Main] first. Package proc ties the
// holder's own life to a namespace, and package beneath handles the files that
// programs leave behind.
//
// Boxes need Linux 5.4 and bubblewrap 0.8. Bubblewrap 0.6 can neither size a
// tmpfs nor forbid user namespaces. There, a [Spec.Nested] box opens with the
// kernel's size for each tmpfs, half of RAM, and any other is refused.
package sandbox

import (
	"errors"
	"os"
	"time"

	"ocx/internal/sandbox/system"
)

// ErrNoSandbox marks a failure that is the host's and not the Spec's. The
// error's text names the cause and the remedy.
var ErrNoSandbox = errors.New("this host cannot make a sandbox")

// DefaultTmpSize is the [Spec.TmpSize] of a Spec that gives none.
const DefaultTmpSize = 1 << 30

// A Spec describes a box. Its root folder is read-only, and holds only what is
// listed here. All paths are absolute.
type Spec struct {
	// UID and GID are what programs see as their own.
	UID, GID int
	// HostUID and HostGID are who the box is to the host when the caller is
	// root, and are otherwise ignored. They need no account. HostUID must not
	// be 0; a HostGID of 0 means the same number as HostUID.
	HostUID, HostGID int

	// Binds are mounted in order, so list a folder before what lies in it.
	// [System] gives the usual first ones.
	Binds []Bind
	// Devices are the host's, or folders of them, that programs may open, each at its own path.
	Devices []string
	// Files appear read-only, on top of the binds.
	Files []File
	// Proc, Dev and Tmp say where the box's private /proc, /dev and /tmp are,
	// if not there.
	Proc, Dev, Tmp string
	// Scratch, if set, is a folder of the host in which the box gets a new folder
	// for its Tmp, until it is closed. Otherwise Tmp is in memory, as it also is if
	// the disk has no room for a folder. If the holder dies, its caller must clear Scratch.
	Scratch string
	// TmpSize is the most bytes that /dev/shm holds, and likewise a Tmp in memory.
	TmpSize int64
	// Etc, if set, is a folder of the host that fills /etc, read-only, wherever
	// Binds and Files put nothing. Package etc makes one.
	Etc string

	// Capabilities, such as "CAP_NET_RAW", hold within the box's namespaces.
	Capabilities []string
	// HostNetwork shares the host's network, loopback included. Otherwise the
	// box has a loopback of its own and nothing more.
	HostNetwork bool
	// Nested lets programs make user namespaces, and so sandboxes of their own.
	Nested bool
	// Listen, unless 0, is a port on the box's 127.0.0.1 whose connections come
	// out of [Box.Listener]. A box on the host's network gets a free port in
	// its place, which every process on the host can reach. Any other box that
	// listens can also look up the names below localhost.
	Listen int

	// Share, unless zero, is how much of the host the box may take.
	Share Share

	// Unconfined runs init without bubblewrap. Programs have the caller's user,
	// files and network, and every field but Listen and Share is ignored. Init still
	// ends all its descendants, unless one of them kills it first.
	Unconfined bool
}

// A Bind shows a file or folder of the host inside a box. When the caller is
// root, Source may lie in folders that HostUID cannot enter. A read-only one of
// [system.Tables] may be shown as a copy.
type Bind struct {
	Source   string
	Target   string // where programs see it; empty means at Source
	ReadOnly bool
	Optional bool // pass over a missing Source
	// Own shows the files of Source's owner as the box's own, and stores new
	// ones as that owner's. It matters only when the caller is root, and needs
	// Linux 5.12 and a file system with idmapped mounts. A program can leave a
	// setuid file of that owner's there, so keep Source from other users.
	Own bool
	// Link says that Source is a symbolic link, to be copied and not followed.
	Link bool
}

// A File is made inside a box and exists nowhere else.
type File struct{ At, Text string }

// System returns an optional, read-only bind of each of [system.Paths].
func System() []Bind {
	var binds []Bind
	for _, path := range system.Paths() {
		binds = append(binds, Bind{Source: path, ReadOnly: true, Optional: true})
	}
	return binds
}

// A Command is a program to start in a box, in a session of its own.
type Command struct {
	// Args[0] is looked up inside the box, on Env's PATH.
	Args []string
	// Env is the whole environment. Of two entries for a name, the last holds.
	Env []string
	// Dir is the working folder inside the box; empty means /.
	Dir string
	// Stdin, Stdout and Stderr are /dev/null if nil. The caller closes its own
	// copies after Start. Pipes are given to the box's user, so that programs
	// can open them again as /dev/stdout.
	Stdin, Stdout, Stderr *os.File
	// Terminal, if set, puts the program on a new controlling terminal in place
	// of those three.
	Terminal *Size
	Limits   Limits
}

// Size is that of a terminal, in characters.
type Size struct{ Rows, Cols int }

// Limits are enforced by the kernel on a program and all that it starts. Zero
// means no limit.
type Limits struct {
	// CPU is the seconds that each process may use before it gets SIGXCPU.
	CPU int
	// Processes bounds the processes and threads of the whole box, give or take
	// two. It is not applied to an unconfined box, where the kernel would count
	// all that the user runs.
	Processes int
	// FileSize is the bytes that each file may reach; beyond it comes SIGXFSZ.
	FileSize int64
}

// Status is how a program ended.
type Status struct {
	Exit   int    // -1 if a signal ended it
	Signal string // such as "SIGTERM"; empty if it exited
}

// Usage is what a box's programs use, as nearly as /proc tells.
type Usage struct {
	// Memory is the bytes of anonymous and shared memory now in RAM, with the
	// files of the box's own tmpfs. Where that may be beyond [Share.Memory], a page
	// of several processes counts only once, and other files in memory count too.
	Memory    int64
	Processes int
	// CPU includes ended processes, except those that no parent waited for.
	CPU time.Duration
}
