package proc

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	patience     = 30 * time.Second
	roleVariable = "PROC_TEST_ROLE"
)

func TestMain(m *testing.M) {
	Main()
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	isolated, err := Settle()
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	switch role {
	case "report":
		status := must(exec.Command("cat", "/proc/self/status").Output())
		fmt.Println(isolated, must(os.Readlink("/proc/self")) == "1", strings.Contains(string(status), "CapAmb:\t0000000000000000"))
	case "orphans":
		fmt.Println(outliveOrphans())
	case "denied":
		fmt.Println(spawnWithoutNamespaces())
		fmt.Println(outlastDenial())
	}
	os.Exit(0)
}

// outliveOrphans returns the exit code of a child that it waits for only after
// that child's orphans have been reaped.
func outliveOrphans() int {
	child := exec.Command("sh", "-c", "(true &); (true &); exit 7")
	check(child.Start())
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if left := must(Descendants("/proc")); len(left) == 0 || len(left) == 1 && left[0].Zombie {
			_ = child.Wait() // the code says how it went
			return child.ProcessState.ExitCode()
		}
	}
	return 0
}

// spawnWithoutNamespaces runs as root of a user namespace, whose own limit it lowers.
func spawnWithoutNamespaces() (denied, isolated bool, exit error) {
	check(os.WriteFile("/proc/sys/user/max_pid_namespaces", []byte("0"), 0))
	keeper := must(Spawn(command("idle"), Isolated))
	check(keeper.Release())
	return Namespaces() != nil, keeper.Isolated, keeper.Exit()
}

// outlastDenial lifts that limit again.
func outlastDenial() (deniedAtOnce, isolatedLater bool, exit error) {
	check(os.WriteFile("/proc/sys/user/max_pid_namespaces", []byte("10"), 0))
	probed.at = time.Now()
	deniedAtOnce = Namespaces() != nil
	probed.at = probed.at.Add(-denialLasts)
	keeper := must(Spawn(command("idle"), Isolated))
	check(keeper.Release())
	return deniedAtOnce, keeper.Isolated, keeper.Exit()
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func command(role string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	return cmd
}

// spawnRole returns a held keeper, and a function that waits for all its output.
func spawnRole(t *testing.T, role string, mode Mode) (*Keeper, func() string) {
	r, w, err := os.Pipe()
	check(err)
	defer w.Close()
	t.Cleanup(func() { r.Close() })
	check(r.SetReadDeadline(time.Now().Add(2 * patience)))
	cmd := command(role)
	cmd.Stdout, cmd.Stderr = w, w
	return must(Spawn(cmd, mode)), func() string { return strings.TrimSpace(string(must(io.ReadAll(r)))) }
}

func TestKeeperWorksOnlyOnceReleased(t *testing.T) {
	for _, mode := range []Mode{Isolated, Shared} {
		keeper, output := spawnRole(t, "report", mode)
		check(keeper.Release())
		isolated := mode == Isolated && Namespaces() == nil
		if got, want := output(), fmt.Sprint(isolated, isolated, true); got != want || keeper.Isolated != isolated {
			t.Errorf("mode %d: got %q and Isolated %v, want %q", mode, got, keeper.Isolated, want)
		}
		check(keeper.Exit())

		keeper, output = spawnRole(t, "report", mode)
		keeper.Abandon()
		if got := output(); !strings.Contains(got, "gave up") || keeper.Exit() == nil {
			t.Errorf("mode %d: an abandoned keeper said %q", mode, got)
		}
	}
}

// needNamespaces skips only where the host denies an ordinary user what the test is about.
func needNamespaces(t *testing.T) {
	if err := Namespaces(); err != nil {
		if exec.Command("unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "true").Run() == nil {
			t.Fatalf("unshare(1) gets namespaces here, but: %v", err)
		}
		t.Skip(err)
	}
}

func TestKeeperReapsOrphansAndNoChildren(t *testing.T) {
	needNamespaces(t)
	keeper, output := spawnRole(t, "orphans", Isolated)
	check(keeper.Release())
	if got := output(); got != "7" {
		t.Errorf("got %q, want the child's exit code", got)
	}
}

func TestSpawnFallsBackWhereNamespacesAreDenied(t *testing.T) {
	needNamespaces(t)
	cmd := command("denied")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if out, err := cmd.CombinedOutput(); string(out) != "true false <nil>\ntrue true <nil>\n" {
		t.Errorf("got %q (%v), want a keeper that works without namespaces, and a later one that has them", out, err)
	}
}

func TestFindRefusesAWrongRecord(t *testing.T) {
	keeper, _ := spawnRole(t, "idle", Isolated)
	defer keeper.Abandon()
	var id Identity
	check(json.Unmarshal(must(json.Marshal(keeper.Identity())), &id))
	for _, wrong := range []Identity{
		{},
		{"another boot", id.PID, id.Start, id.Inode},
		{id.BootID, os.Getpid(), id.Start, id.Inode + 1},
		{id.BootID, id.PID, id.Start + 1, id.Inode},
		{id.BootID, id.PID, id.Start, id.Inode + 1},
	} {
		if _, err := Find(wrong); !errors.Is(err, ErrGone) {
			t.Errorf("Find(%+v) of %+v: %v", wrong, id, err)
		}
	}

	found := must(Find(id))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := found.Wait(cancelled); err == nil {
		t.Error("Wait says that a live process has ended")
	}
	check(found.Signal(syscall.SIGKILL))
	check(found.Wait(t.Context()))
	if err := keeper.Exit(); err == nil || err.Error() != "signal: killed" {
		t.Errorf("Exit: %v", err)
	}
	if err := found.Signal(syscall.SIGKILL); !errors.Is(err, ErrGone) {
		t.Errorf("Signal after the end: %v", err)
	}
	if _, err := Find(id); !errors.Is(err, ErrGone) {
		t.Errorf("Find after the end: %v", err)
	}
}

func TestDescendantsSeesThroughAnOddName(t *testing.T) {
	cmd := exec.Command("sh", "-c", `printf ') Z 1 (' >/proc/self/comm; echo; read line`)
	stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(cmd.Start())
	defer func() { stdin.Close(); _ = cmd.Wait() }()
	must(bufio.NewReader(stdout).ReadByte())
	for _, stat := range must(Descendants("/proc")) {
		if stat.PID == cmd.Process.Pid && !stat.Zombie {
			return
		}
	}
	t.Error("a live child is not listed as one")
}
