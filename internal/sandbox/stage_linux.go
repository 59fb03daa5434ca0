package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// stageDir is covered with the staged sources. Bwrap itself needs it to exist.
const stageDir = "/tmp"

// A stage lets a bwrap that has dropped root reach sources in private folders.
// They are mounted under stageDir, in a mount namespace that only bwrap has.
type stage struct {
	needed bool
	binds  []Bind // the source of the i-th is at stagePath(i)
	user   *syscall.Credential
}

func stagePath(i int) string { return filepath.Join(stageDir, strconv.Itoa(i)) }

// planStage points the binds that need it at their places on the stage, and
// returns where bwrap itself will be found.
func (l *layout) planStage(binds []Bind, bwrap string) (stage, string) {
	s := stage{user: l.user}
	private := func(b Bind) bool { return !b.Link && (b.Own || !reachable(b.Source)) }
	s.needed = l.user != nil && (l.mustStage || !reachable(bwrap) || slices.ContainsFunc(binds, private))
	source := func(b Bind) string {
		if s.needed && (private(b) || !b.Link && within(stageDir, b.Source)) {
			s.binds = append(s.binds, b)
			return stagePath(len(s.binds) - 1)
		}
		return b.Source
	}
	for i, bind := range binds {
		binds[i].Source = source(bind)
	}
	bwrap = source(Bind{Source: bwrap})
	return s, bwrap
}

// reachable reports whether every user may enter the folders above path.
func reachable(path string) bool {
	for path != "/" {
		path = filepath.Dir(path)
		if info, err := os.Stat(path); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}

// onDoomedThread calls do on a thread that ends with it, so that do may change
// what the thread hands down to a child, such as its namespaces.
func onDoomedThread(do func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			result <- do()
			return
		}
		// The main thread never ends, and /proc/self speaks of it. While we
		// hold it, the next goroutine is sure to get another.
		defer runtime.UnlockOSThread()
		result <- onDoomedThread(do)
	}()
	return <-result
}

func (s stage) build() error {
	err := unix.Unshare(unix.CLONE_NEWNS)
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	}
	if err != nil {
		return fmt.Errorf("%w: root may not mount here (%w), as is usual in a container. Run as an ordinary user, or start the container with --privileged",
			ErrNoSandbox, err)
	}
	// Take hold of all sources first, since the stage may cover some.
	var trees []*os.File
	defer func() { closeAll(trees) }()
	for _, bind := range s.binds {
		fd, err := unix.OpenTree(unix.AT_FDCWD, bind.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if err != nil {
			return fmt.Errorf("cannot put %s in the sandbox: %w", bind.Source, err)
		}
		trees = append(trees, os.NewFile(uintptr(fd), bind.Source))
	}
	if err := unix.Mount("stage", stageDir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0711"); err != nil {
		return fmt.Errorf("mount a tmpfs for the sandbox's binds: %w", err)
	}
	for i, tree := range trees {
		if err := s.place(tree, stagePath(i), s.binds[i].Own); err != nil {
			return fmt.Errorf("cannot put %s in the sandbox: %w", tree.Name(), err)
		}
	}
	return nil
}

func (s stage) place(tree *os.File, path string, own bool) error {
	fd := int(tree.Fd())
	var stat unix.Stat_t
	err := unix.Fstat(fd, &stat)
	if err != nil {
		return err
	}
	if own && stat.Uid != s.user.Uid {
		if err := s.mapOwner(fd, stat.Uid, stat.Gid); err != nil {
			return fmt.Errorf("showing it as the sandbox's own needs Linux 5.12 and a file system with idmapped mounts, such as ext4, XFS or Btrfs: %w", err)
		}
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = os.Mkdir(path, 0o755)
	} else {
		err = os.WriteFile(path, nil, 0o644)
	}
	if err != nil {
		return err
	}
	return unix.MoveMount(fd, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// mapOwner makes a detached mount show uid and gid as the box's user. The kernel
// takes the mapping as a user namespace, and only a process can make one.
func (s stage) mapOwner(tree int, uid, gid uint32) error {
	idler := &exec.Cmd{Path: self, Args: []string{idlerName}, Env: []string{}, SysProcAttr: &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: int(uid), HostID: int(s.user.Uid), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: int(gid), HostID: int(s.user.Gid), Size: 1}},
	}}
	if _, err := idler.StdinPipe(); err != nil {
		return err
	}
	if err := idler.Start(); err != nil {
		return err
	}
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", idler.Process.Pid))
	_ = idler.Process.Kill() // its work is done, and how it ends says nothing
	_ = idler.Wait()
	if err != nil {
		return err
	}
	defer namespace.Close()
	return unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE,
		&unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(namespace.Fd())})
}
