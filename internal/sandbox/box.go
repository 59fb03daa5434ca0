package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"ocx/internal/sandbox/cgroup"
	"ocx/internal/sandbox/proc"
)

// ErrClosed says that a box is closed, or that its init was killed.
var ErrClosed = errors.New("the sandbox has ended")

// killMargin is how long past the grace init gets before it is killed itself.
const killMargin = 2 * time.Second

// A Box is an open sandbox. It is safe for concurrent use, and must be closed.
type Box struct {
	lifeline channel
	outer    *exec.Cmd // bwrap, or init itself in an unconfined box
	init     *proc.Handle
	listener *Listener
	names    net.PacketConn // nil unless the box's look-ups are answered
	scratch  scratch
	user     *syscall.Credential // nil unless the box is another user than the caller
	share    Share
	group    cgroup.Group // "" unless the kernel holds the box to its share

	closing     atomic.Bool
	frozen      atomic.Bool
	outOfMemory atomic.Bool
	release     sync.Once
}

// Listener returns the listener that [Spec.Listen] asked for, or nil. Its Addr
// is what programs connect to. It is closed with the box.
func (b *Box) Listener() *Listener { return b.listener }

// Identity returns init's. A holder without a pid namespace of its own stores
// it before the first Start, so that [Reclaim] can finish what it leaves.
func (b *Box) Identity() proc.Identity { return b.init.Identity() }

// Share returns that of the box's [Spec].
func (b *Box) Share() Share { return b.share }

// Usage measures all the programs in the box together. It also sets its cgroup's limits again, if they were dropped.
func (b *Box) Usage() (Usage, error) {
	if b.group.LostLimits() {
		_ = b.share.limit(b.group) // The next call tries again.
	}
	answers, err := b.ask(request{Op: opUsage})
	if err != nil {
		return Usage{}, err
	}
	defer answers.Close()
	a, _, err := answers.await(0)
	return a.Usage, err
}

// ask sends a request, and returns the channel on which its answers come.
func (b *Box) ask(r request, files ...*os.File) (channel, error) {
	answers, far, err := newChannel()
	if err != nil {
		return channel{}, err
	}
	defer far.Close()
	if err := b.lifeline.send(r, append([]*os.File{far}, files...)...); err != nil {
		answers.Close()
		return channel{}, fmt.Errorf("%w: %w", ErrClosed, err)
	}
	return answers, nil
}

// Close ends every process in the box: TERM and CONT now, and KILL after grace.
// It returns nil as soon as none is left, and an error only if the kernel
// cannot end one. It may be called again, and a shorter grace then holds.
func (b *Box) Close(grace time.Duration) error {
	b.closing.Store(true)
	_ = b.lifeline.send(request{Op: opEnd, Grace: grace}) // if init cannot hear, it is killed below
	select {
	case <-b.init.Done():
	case <-time.After(grace + killMargin):
		if err := kill(b.init); err != nil {
			return err
		}
	}
	b.release.Do(func() {
		b.closeSockets()
		_ = b.outer.Process.Kill() // bwrap has only its own exit left to do
		_ = b.outer.Wait()
		if b.group.OutOfMemory() {
			b.outOfMemory.Store(true)
		}
		b.group.Remove()
		b.scratch.remove()
	})
	return nil
}

func (b *Box) closeSockets() {
	if b.listener != nil {
		b.listener.Close()
	}
	if b.names != nil {
		b.names.Close()
	}
	b.lifeline.Close()
}

// Reclaim makes sure that the box with the given [Box.Identity], whose holder
// has died, is empty. Init normally sees to that unasked; one that was frozen
// or is stuck is killed. A box that has ended is no error.
func Reclaim(id proc.Identity) error {
	handle, err := proc.Find(id)
	if errors.Is(err, proc.ErrGone) {
		return nil
	}
	if err != nil {
		return err
	}
	defer handle.Close()
	// An unconfined init must live to end its descendants, so it gets its chance.
	_ = handle.Signal(syscall.SIGCONT) // kill reports whatever stops this
	select {
	case <-handle.Done():
		return nil
	case <-time.After(killMargin):
		return kill(handle)
	}
}

func kill(init *proc.Handle) error {
	if err := init.Signal(syscall.SIGKILL); err != nil && !errors.Is(err, proc.ErrGone) {
		return fmt.Errorf("kill the sandbox: %w", err)
	}
	select {
	case <-init.Done():
		return nil
	case <-time.After(answerTimeout):
		return fmt.Errorf("the sandbox (process %d) has not ended %v after SIGKILL: look for a hung disk or network mount",
			init.Identity().PID, answerTimeout)
	}
}
