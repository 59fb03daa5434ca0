package proc

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// orphanDelay lets one search for orphans serve many exits.
const orphanDelay = 100 * time.Millisecond

func keeperAttributes(mode Mode) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true}
	if mode == Shared {
		return attr
	}
	attr.Cloneflags = unix.CLONE_NEWPID | unix.CLONE_NEWNS
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	}
	return attr
}

// Settle is the keeper's side of [Spawn], to be called before it does or starts
// anything. It prepares the keeper's namespaces, waits for its release, and
// reports whether it is pid 1 of its own namespace. On an error the keeper must
// exit. In a process that Spawn did not start, it returns false at once.
//
// An isolated keeper's orphans are reaped from then on. Children started
// through os/exec or [os.StartProcess] keep their wait statuses.
func Settle() (isolated bool, err error) {
	value, spawned := os.LookupEnv(keeperVariable)
	if !spawned {
		return false, nil
	}
	os.Unsetenv(keeperVariable)
	var mode Mode
	var fd uintptr
	if _, err := fmt.Sscan(value, &mode, &fd); err != nil || mode == Isolated && os.Getpid() != 1 {
		return false, fmt.Errorf("%s is for internal use: unset it", keeperVariable)
	}
	held := os.NewFile(fd, "release")
	defer held.Close()
	if mode == Isolated {
		if err := prepareNamespaces(); err != nil {
			return false, err
		}
		go reapOrphans()
	}
	// The parent's life bounds this wait.
	if _, err := held.Read(make([]byte, 1)); err != nil {
		return false, errors.New("the parent process gave up before it released this one")
	}
	return mode == Isolated, nil
}

func prepareNamespaces() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("keep mounts from the host: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if os.Geteuid() == 0 {
		return nil
	}
	// Bubblewrap refuses to run with capabilities, and each thread has its own.
	// Emptying the other sets empties the ambient one too.
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	none := new([2]unix.CapUserData)
	_, _, errno := syscall.AllThreadsSyscall(unix.SYS_CAPSET, uintptr(unsafe.Pointer(header)), uintptr(unsafe.Pointer(none)), 0)
	runtime.KeepAlive(header)
	runtime.KeepAlive(none)
	if errno != 0 {
		return fmt.Errorf("drop capabilities, which needs a build with CGO_ENABLED=0: %w", errno)
	}
	return nil
}

// reapOrphans does the duty of a pid 1 without wait(-1), which would take
// statuses from os/exec. Package os holds a pidfd on each child from its birth
// until it is waited for, so a zombie on which we hold none is an orphan.
func reapOrphans() {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	for ; ; <-exits {
		time.Sleep(orphanDelay)
		var ended unix.Siginfo
		if unix.Waitid(unix.P_ALL, 0, &ended, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil || ended.Signo == 0 {
			continue // as is usual, and far cheaper to learn so than from /proc
		}
		zombies, _ := Descendants("/proc") // after a failure, the next exit brings another try
		zombies = slices.DeleteFunc(zombies, func(s Stat) bool { return !s.Zombie || s.Parent != 1 })
		if held, err := heldProcesses(); err == nil {
			for _, zombie := range zombies {
				if !held[zombie.PID] {
					_, _ = unix.Wait4(zombie.PID, nil, unix.WNOHANG, nil) // fails only if reaped meanwhile
				}
			}
		}
	}
}

// heldProcesses returns the processes on which this one has a pidfd.
func heldProcesses() (map[int]bool, error) {
	fds, err := os.ReadDir("/proc/self/fdinfo")
	if err != nil {
		return nil, err
	}
	held := map[int]bool{}
	for _, fd := range fds {
		pid, err := pidOf(fd.Name())
		if err == nil {
			held[pid] = true
		} else if !errors.Is(err, ErrGone) && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
	return held, nil
}
