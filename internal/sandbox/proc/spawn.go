package proc

import (
	"fmt"
	"os"
	"os/exec"
)

// keeperVariable tells a keeper how it was started: its [Mode], and the
// descriptor on which its release comes.
const keeperVariable = "OCX_KEEPER"

// Mode says whether a keeper gets namespaces of its own.
type Mode int

const (
	// Isolated gives it a pid and a mount namespace, if [Namespaces] allows.
	Isolated Mode = iota
	// Shared leaves it in the caller's, as on a host that denies namespaces.
	Shared
)

// A Keeper is a child started by [Spawn]. It is reaped when it ends, provided
// that its handle has not been closed.
type Keeper struct {
	*Handle
	// Isolated reports whether it is pid 1 of its own namespace.
	Isolated bool

	cmd     *exec.Cmd
	release *os.File
	reaped  chan struct{}
	exit    error // set before reaped is closed
}

// Spawn starts cmd as a keeper, in a session of its own. The program must call
// [Settle], where it stays until [Keeper.Release]. Spawn sets cmd.SysProcAttr
// and does the waiting. Give cmd only files for its input and output, since
// anything else would tie it to the caller's life.
func Spawn(cmd *exec.Cmd, mode Mode) (*Keeper, error) {
	if mode == Isolated && Namespaces() != nil {
		mode = Shared
	}
	return spawn(cmd, mode)
}

func spawn(cmd *exec.Cmd, mode Mode) (*Keeper, error) {
	held, release, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer held.Close()
	cmd.Env = append(cmd.Environ(), fmt.Sprintf("%s=%d %d", keeperVariable, mode, 3+len(cmd.ExtraFiles)))
	cmd.ExtraFiles = append(cmd.ExtraFiles, held)
	cmd.SysProcAttr = keeperAttributes(mode)
	if err := cmd.Start(); err != nil {
		release.Close()
		return nil, err
	}
	handle, err := Hold(cmd.Process.Pid)
	if err != nil {
		release.Close()
		_ = cmd.Process.Kill() // it has done nothing yet, and the first error is the one to tell
		_ = cmd.Wait()
		return nil, err
	}
	k := &Keeper{Handle: handle, Isolated: mode == Isolated, cmd: cmd, release: release, reaped: make(chan struct{})}
	go k.reap()
	return k, nil
}

// Release lets the keeper go on from [Settle]. Store its identity first.
func (k *Keeper) Release() error {
	defer k.release.Close()
	if _, err := k.release.Write([]byte{1}); err != nil {
		return fmt.Errorf("process %d ended before its release: %w", k.identity.PID, err)
	}
	return nil
}

// Abandon makes a keeper that has not been released fail in [Settle], as the
// death of the caller would. After Release it does nothing.
func (k *Keeper) Abandon() { k.release.Close() }

// Exit waits for the keeper to end, and returns what [exec.Cmd.Wait] would.
func (k *Keeper) Exit() error {
	<-k.reaped
	return k.exit
}

func (k *Keeper) reap() {
	<-k.done // Wait alone would hold a thread for the keeper's whole life
	k.exit = k.cmd.Wait()
	close(k.reaped)
}
