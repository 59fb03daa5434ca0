package runstate

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// AnyRun stands for the run on the command line of a watcher that starts before it has one. It is as
// long as a hash, which takes its place later.
const AnyRun = "ready___________________________________________________________"

// NewHandoff returns the two ends of a socket. The watcher gets far as its first extra file.
func NewHandoff() (near, far *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET, 0)
	if err != nil {
		return nil, nil, err
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "handoff"), os.NewFile(uintptr(fds[1]), "handoff"), nil
}

// Hand gives a watcher its run, its log and, if there is one, its slot.
func Hand(near *os.File, run string, log *os.File, slot *Slot) error {
	fds := []int{int(log.Fd())}
	if slot != nil {
		fds = append(fds, int(slot.file.Fd()))
	}
	return unix.Sendmsg(int(near.Fd()), []byte(run), unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL)
}

// TakeHandoff is the watcher's side of [Hand]. The log becomes its output, the slot is left for
// [InheritSlot], and ps shows the run.
func TakeHandoff() (run string, err error) {
	hash, control := make([]byte, len(AnyRun)), make([]byte, unix.CmsgSpace(2*4))
	n, controlled, _, _, err := unix.Recvmsg(inheritedFD, hash, control, unix.MSG_DONTWAIT)
	if err != nil {
		return "", fmt.Errorf("no daemon has handed this watcher a run: %w", err)
	}
	headers, err := unix.ParseSocketControlMessage(control[:controlled])
	if err != nil || len(headers) != 1 {
		return "", errors.New("the daemon handed this watcher no log")
	}
	fds, err := unix.ParseUnixRights(&headers[0])
	if err != nil {
		return "", err
	}
	unix.CloseOnExec(inheritedFD)
	err = errors.Join(unix.Dup2(fds[0], 1), unix.Dup2(fds[0], 2), unix.Close(fds[0]))
	for _, slot := range fds[1:] {
		err = errors.Join(err, unix.Dup2(slot, inheritedFD), unix.Close(slot))
	}
	for _, arg := range os.Args {
		if arg == AnyRun {
			copy(unsafe.Slice(unsafe.StringData(arg), len(arg)), fmt.Sprintf("%-*s", len(arg), hash[:n]))
		}
	}
	return string(hash[:n]), err
}
