package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"

	"ocx/internal/sandbox/cgroup"
)

const (
	// niceness is how far a box with a share stands back. Where both want a processor, it gets a quarter.
	niceness = 5
	// killFirst is the highest oom_score_adj.
	killFirst = "1000"
)

// hasNewKernel reports whether this is Linux 5.14 or later. That counts RLIMIT_NPROC for each user namespace,
// and not over all that the user runs. It can also start a process in a cgroup.
func hasNewKernel() bool {
	var name unix.Utsname
	var major, minor int
	if unix.Uname(&name) != nil {
		return false
	}
	_, err := fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return err == nil && (major > 5 || major == 5 && minor >= 14)
}

// newGroup returns a cgroup with the share's limits, or "" if the box is to have none.
func (s Share) newGroup() (cgroup.Group, error) {
	if s.Cgroup == "" || !hasNewKernel() {
		return "", nil
	}
	group, err := s.Cgroup.NewGroup(s.Owner)
	if err != nil {
		return "", err
	}
	if err := s.limit(group); err != nil {
		group.Remove()
		return "", err
	}
	return group, nil
}

// start starts a box's first process, in group if there is one. It changes the calling thread for good.
func (s Share) start(cmd *exec.Cmd, group cgroup.Group) error {
	if s != (Share{}) {
		// The kernel gives the priority as 20 less the niceness.
		priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0)
		if err == nil {
			err = unix.Setpriority(unix.PRIO_PROCESS, 0, 20-priority+niceness)
		}
		if err != nil {
			return fmt.Errorf("lower its priority: %w", err)
		}
	}
	if group != "" {
		folder, err := os.Open(string(group))
		if err != nil {
			return err
		}
		defer folder.Close()
		cmd.SysProcAttr.UseCgroupFD = true
		cmd.SysProcAttr.CgroupFD = int(folder.Fd())
	}
	return cmd.Start()
}

// takeShare is init's part of a share. It must come before harden, which closes init's own files in /proc to it.
func (s *supervisor) takeShare() error {
	if s.Memory > 0 {
		_ = os.WriteFile(filepath.Join(s.Proc, "self/oom_score_adj"), []byte(killFirst), 0) // Some containers forbid it.
	}
	if !s.Confined || !hasNewKernel() {
		s.Processes = 0
	}
	if s.Processes == 0 {
		return nil
	}
	return lower(unix.RLIMIT_NPROC, uint64(s.Processes+initTasks), 0)
}

// holdToShare leaves init room for its own threads, however many processes a new program goes on to start.
// The limiter could do that too, but would cost every run another start of this executable.
func (s *supervisor) holdToShare(pid int) {
	if s.Processes > 0 {
		limit := unix.Rlimit{Cur: uint64(s.Processes), Max: uint64(s.Processes)}
		_ = unix.Prlimit(pid, unix.RLIMIT_NPROC, &limit, nil) // It has ended already, or the host's limit is stricter.
	}
}
