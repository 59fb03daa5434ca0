//go:build long && linux

package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/pool"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// smallDiskVariable names the small disk to the copy of a test that has one.
const smallDiskVariable = "OCX_TEST_SMALL_DISK"

// onSmallDisk returns a node whose root and temporary files lie on a disk of 256 MiB, in a copy of the
// test that has a mount namespace of its own. In the original, it runs that copy and reports false.
func onSmallDisk(t *testing.T) (node, bool) {
	if disk := os.Getenv(smallDiskVariable); disk != "" {
		p := ocxtest.New(t)
		// The test's clean-up knows its processes by the home in their command lines.
		ocxtest.Must(t, os.Symlink(disk, filepath.Join(p.Home, "disk")))
		p.Root = filepath.Join(p.Home, "disk", "root")
		p.Env = []string{"TMPDIR=" + disk}
		p.Write("disk/root/settings/node.json", `{"min_free": "16M"}`)
		p.Start()
		return node{p, t, p.Root}, true
	}
	disk, err := os.MkdirTemp("", "ocx-disk-")
	ocxtest.Must(t, err)
	defer os.Remove(disk)
	self, err := os.Executable()
	ocxtest.Must(t, err)
	args, drop := []string{"--mount"}, ""
	if os.Geteuid() != 0 {
		args = append(args, "--map-current-user", "--keep-caps")
		drop = "setpriv --inh-caps=-all --ambient-caps=-all"
	}
	script := `mount -t tmpfs -o size=256m,nr_inodes=8k,mode=755 small "$0" && exec ` + drop + ` "$@"`
	cmd := exec.CommandContext(t.Context(), "unshare", append(args, "sh", "-c", script, disk, self, "-test.v", "-test.run", "^"+t.Name()+"$")...)
	cmd.Env = append(os.Environ(), "OCX_TEST_BINARY="+ocxtest.Binary, smallDiskVariable+"="+disk)
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("on a small disk: %v\n%s", err, out)
	}
	return node{}, false
}

// fillDisk takes every free byte, as another program of the machine might, and returns the file that has them.
func (n node) fillDisk() string {
	n.t.Helper()
	file, err := os.OpenFile(filepath.Join(n.Home, "disk", "filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	ocxtest.Must(n.t, err)
	defer file.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		n.t.Fatal(err)
	}
	return file.Name()
}

// showsFree waits until status is within 1 MiB, or a twentieth, of the free space.
func (n node) showsFree() {
	n.t.Helper()
	ocxtest.WaitFor(n.t, "status to show the free space", func() bool {
		shown, free := ocxtest.Call[struct{ Nodes []pool.Machine }](n.Project, "status").Nodes[0].Disk.Free, n.dir().Free()
		return max(shown-free, free-shown) <= max(1<<20, free/20)
	})
}

func (n node) awaitHealth() {
	n.t.Helper()
	ocxtest.WaitFor(n.t, "health to be clean", func() bool { return n.findings() == "" })
}

// stopAndRemove stops a run whose workspace is then kept, and removes that.
func (n node) stopAndRemove(run string) {
	n.t.Helper()
	n.Do("stop", run)
	ocxtest.WaitFor(n.t, "the stop to reach the node", n.folder(run).Ending().Exists)
	n.Do("workspaces", "--remove", run)
	n.awaitRemoval(run)
	n.ends(run, 1, "stopped")
}

func TestRunsThatFillTheDiskCanBeStoppedAndRemoved(t *testing.T) {
	t.Parallel()
	n, inside := onSmallDisk(t)
	if !inside {
		return
	}
	session := n.Send(n.Shell("cat >> lines", asSession, byTurns))
	n.heard(session, "run")
	bystander := n.Send(n.Shell(awaitGo + "echo finished"))
	// They heed neither an error nor a request to end, and take each byte that becomes free.
	greedy := n.Checkout(`trap '' TERM; echo up > ~/up; ` + awaitGo + `until [ -e ~/enough ]; do cat /dev/zero >> big; done 2>/dev/null`)
	first, second := n.Send(greedy), n.Send(greedy)
	n.await(first, "up", "up")
	n.await(second, "up", "up")
	n.release(first)
	n.release(second)
	ocxtest.WaitFor(t, "the disk to be low", func() bool { return n.dir().Room().Low() })
	filler := n.fillDisk() // They may have been paused just in time.

	n.Do("stop", first)
	n.ends(first, 1, "stopped")
	n.Do("post", session, "one")
	n.showsFree()
	n.awaitStanding(second, "blocked")
	ocxtest.Contains(t, n.findings(), "disk is full", "ocx workspaces")
	said, _ := n.Text("post", session, "two")
	ocxtest.Contains(t, said, "Not delivered yet", "disk is full")
	n.stopAndRemove(second)
	n.Do("workspaces", "--remove", first)
	ocxtest.Must(t, os.Remove(filler))

	n.heard(session, "run", "one", "two")
	n.release(bystander)
	ocxtest.Contains(t, n.Output(bystander), "finished")
	n.counts(session, 1, 0)
	n.awaitHealth()
	n.showsFree()
}

func TestTheRunThatFillsTheDiskIsPausedWhileThereIsRoom(t *testing.T) {
	t.Parallel()
	n, inside := onSmallDisk(t)
	if !inside {
		return
	}
	bystander := n.Send(n.Shell(`head -c 30M /dev/zero > large; echo up > up; until [ -e go ]; do date >> large; sleep 0.05; done`))
	n.await(bystander, "up", "up")
	marker := rand.Text()
	run := n.Send(n.Shell(`echo mine > work; until [ -e go ]; do head -c 1M /dev/zero >> big; sleep 0.05; done; cat work # ` + marker))
	n.Said(run, "paused for filling its node's disk")
	awaitFrozen(t, marker)
	need := func() string {
		return ocxtest.Call[struct{ Runs []struct{ Attention string } }](n.Project, "status", run).Runs[0].Attention
	}
	ocxtest.WaitFor(t, "the run to be stuck", func() bool { return need() == "stuck" })
	if room := n.dir().Room(); room.Full {
		t.Errorf("it was paused too late: %+v", room)
	}
	written := len(n.read(bystander, "large"))
	ocxtest.WaitFor(t, "the bystander to go on", func() bool { return len(n.read(bystander, "large")) > written })
	ocxtest.Contains(t, n.Output(n.Send(n.Shell("echo another"))), "another")

	n.release(run)
	ocxtest.Must(t, os.Truncate(n.path(run, "big"), 0))
	ocxtest.Contains(t, n.Output(run), "mine")
}

func TestUpStartsOnAFullDisk(t *testing.T) {
	t.Parallel()
	n, inside := onSmallDisk(t)
	if !inside {
		return
	}
	// The second time, the reserves must have been made whole again.
	for range 2 {
		run := n.Send(n.Checkout("echo unsaved > new; echo up > ~/up; " + uniqueSleep()))
		n.await(run, "up", "up")
		n.Crash()
		filler := n.fillDisk()
		ocxtest.Contains(t, n.findings(), "disk is full")
		n.Start()
		waiting := n.Send(n.Shell("echo later"))
		n.stopAndRemove(run)
		n.showsFree()
		ocxtest.Contains(t, n.findings(), "disk is full", protocol.Short(waiting))
		ocxtest.Must(t, os.Remove(filler))
		ocxtest.Contains(t, n.Output(waiting), "later")
		n.awaitHealth()
	}
}

func TestAFullDiskIsNamedWhenTheReservesAreGone(t *testing.T) {
	t.Parallel()
	n, inside := onSmallDisk(t)
	if !inside {
		return
	}
	session := n.Send(n.Shell("cat >> lines; "+awaitGo, asSession, byTurns))
	n.heard(session, "run")
	filler := n.fillDisk()
	for _, reserve := range []string{filepath.Join(n.dir().Runs(), "reserve"), n.Repository + ".ocx/reserve"} {
		ocxtest.Must(t, os.RemoveAll(reserve))
		n.fillDisk()
	}
	// A file that is there has room for a few more posts.
	ocxtest.WaitFor(t, "a post to fail", func() bool {
		n.fillDisk()
		return !n.Try("post", session, strings.Repeat("words ", 10000)).OK
	})
	n.fillDisk()
	n.Stops(tool.Internal, "the server's disk is full", "post", session, strings.Repeat("words ", 10000))
	n.showsFree()
	ocxtest.Contains(t, n.findings(), "disk is full")

	ocxtest.Must(t, os.Remove(filler))
	n.release(session)
	n.awaitDelivery(session, n.Do("post", session, "after"))
	n.counts(session, 1, 0)
	n.awaitHealth()
}

func TestABuildThatMeetsAFullDiskIsTriedAgain(t *testing.T) {
	t.Parallel()
	n, inside := onSmallDisk(t)
	if !inside {
		return
	}
	marker := rand.Text()
	script := `[ -e ~/tried ] && exit 0; echo once > ~/tried; ` + awaitGo + `exit 1 # ` + marker
	build := n.Send(n.Checkout(script, "process.verdict=true"), "--of", "trunk")
	n.await(build, "tried", "once")
	filler := n.fillDisk()
	awaitFrozen(t, marker)
	ocxtest.Must(t, os.Remove(filler))
	n.release(build)
	n.ends(build, 1, "exited 0")
}

// awaitFrozen waits until the shell whose script holds marker is stopped.
func awaitFrozen(t *testing.T, marker string) {
	t.Helper()
	ocxtest.WaitFor(t, "the program to be frozen", func() bool {
		return slices.ContainsFunc(ocxtest.Processes(marker), func(pid int) bool {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // It may have ended.
			return strings.Contains(string(status), "T (stopped)")
		})
	})
}

func TestADiskThatRunsOutOfInodesIsFull(t *testing.T) {
	t.Parallel()
	n, inside := onSmallDisk(t)
	if !inside {
		return
	}
	marker := rand.Text()
	run := n.Send(n.Shell("echo up > up; " + awaitGo + "# " + marker))
	n.await(run, "up", "up")
	var disk syscall.Statfs_t
	ocxtest.Must(t, syscall.Statfs(n.root, &disk))
	for i := range disk.Ffree - 500 {
		n.Write(fmt.Sprint("disk/many/", i), "")
	}
	awaitFrozen(t, marker)
	ocxtest.Contains(t, n.findings(), "disk is full", "inodes")
	ocxtest.Must(t, os.RemoveAll(filepath.Join(n.Home, "disk", "many")))
	n.release(run)
	n.Output(run)
}
