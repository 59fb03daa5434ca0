//go:build soak

package soak

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"ocx/internal/ocxtest"
)

// folderVariable names the test's folder to the copies of the test that run in its namespaces.
const folderVariable = "OCX_SOAK_FOLDER"

// The disks, each a tmpfs of diskSize in the test's folder.
var disks = []string{"server", "north", "south"}

const diskSize = 384 << 20

func inFolder(name ...string) string {
	return filepath.Join(os.Getenv(folderVariable), filepath.Join(name...))
}

// TestMain runs three times: to make the namespaces, as their pid 1, and to run the tests.
func TestMain(m *testing.M) {
	var status int
	var err error
	switch {
	case os.Getenv(folderVariable) == "":
		status, err = enclose()
	case os.Getpid() == 1:
		status, err = beInit()
	default:
		status = ocxtest.Main(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "setting up the test's namespaces:", err)
		status = 1
	}
	os.Exit(status)
}

func again() *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

// enclose runs the tests in new namespaces, and keeps their folder if they fail.
func enclose() (status int, err error) {
	folder, err := os.MkdirTemp("", "ocx-soak-")
	if err != nil {
		return 0, err
	}
	if err := errors.Join(os.Chmod(folder, 0o755), os.Setenv(folderVariable, folder)); err != nil {
		return 0, err
	}
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	runtime.LockOSThread() // Pdeathsig is tied to the thread.
	cmd := again()
	cmd.SysProcAttr = attr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, errors.Join(err, os.Remove(folder))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "The logs, the diaries and a copy of each disk are in", folder)
		return 1, nil
	}
	return 0, os.RemoveAll(folder)
}

// beInit furnishes the namespaces, starts the tests, and reaps orphans until the tests end.
func beInit() (status int, err error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return 0, err
	}
	err = errors.Join(unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""), raiseLoopback())
	for _, disk := range disks {
		err = errors.Join(err, os.Mkdir(inFolder(disk), 0o755), unix.Mount(disk, inFolder(disk), "tmpfs", 0, fmt.Sprintf("size=%d,mode=755", diskSize)))
	}
	runtime.LockOSThread() // Capabilities are the thread's, and the tests are to have none that their user lacks.
	if err = errors.Join(err, unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)); err != nil {
		return 0, err
	}
	tests := again()
	if err := tests.Start(); err != nil {
		return 0, err
	}
	for {
		var how unix.WaitStatus
		switch pid, err := unix.Wait4(-1, &how, 0, nil); {
		case pid == tests.Process.Pid:
			return how.ExitStatus(), nil
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, err
		}
	}
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
