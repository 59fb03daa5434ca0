package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ocx/internal/sandbox/proc"
)

// stubborn leaves a daemon that ignores TERM and HUP. Like every process in these
// tests it holds the output pipe, whose closing thus shows that none survives.
const stubborn = `trap '' TERM HUP; (setsid sh -c 'echo up; exec sleep 1000' &); exec sleep 1000`

func wantNoSurvivor(t *testing.T, out *os.File) {
	t.Helper()
	poll := []unix.PollFd{{Fd: int32(out.Fd())}}
	if _, err := unix.Poll(poll, 0); err != nil || poll[0].Revents&unix.POLLHUP == 0 {
		t.Errorf("a process is still there (%v)", err)
	}
}

func TestCloseLeavesNoSurvivor(t *testing.T) {
	eachKind(t, func(t *testing.T, spec Spec) {
		box := open(t, spec)
		p, out := start(t, box, shell(stubborn))
		awaitLine(t, out, "up")
		var closers sync.WaitGroup
		for _, grace := range []time.Duration{time.Hour, 20 * time.Millisecond, time.Hour} {
			closers.Go(func() { check(box.Close(grace)) })
		}
		closers.Wait()
		wantNoSurvivor(t, out)
		if got := must(p.Wait()); got.Signal != "SIGKILL" {
			t.Errorf("got %+v, want SIGKILL", got)
		}
		if _, err := box.Start(shell("true")); !errors.Is(err, ErrClosed) {
			t.Errorf("Start after Close: %v", err)
		}
		if _, err := box.Usage(); !errors.Is(err, ErrClosed) {
			t.Errorf("Usage after Close: %v", err)
		}
	})
}

func TestCloseLetsAStoppedProgramFinish(t *testing.T) {
	eachKind(t, func(t *testing.T, spec Spec) {
		box := open(t, spec)
		p, out := start(t, box, shell(`trap 'exit 7' TERM; { kill -STOP $$; echo up; } & while :; do :; done`))
		awaitLine(t, out, "up")
		check(box.Close(patience))
		if got := must(p.Wait()); got != (Status{Exit: 7}) {
			t.Errorf("got %+v, want the trap's exit", got)
		}
	})
}

func TestInitSurvivesItsPrograms(t *testing.T) {
	box := open(t, testSpec())
	wantOutput(t, box, shell(`for n in $(seq 64); do kill -$n 1; done; readlink /proc/1/fd/0 || echo hidden`), "hidden")
	wantOutput(t, box, shell("echo alive"), "alive")
}

func TestReclaimKillsOnlyTheRecordedBox(t *testing.T) {
	box := open(t, testSpec())
	p, out := start(t, box, shell(stubborn))
	awaitLine(t, out, "up")
	wrong := box.Identity()
	wrong.Start++
	check(Reclaim(wrong))
	wantOutput(t, box, shell("echo alive"), "alive")

	check(Reclaim(box.Identity()))
	wantNoSurvivor(t, out)
	if _, err := p.Wait(); !errors.Is(err, ErrClosed) {
		t.Errorf("Wait after init was killed: %v", err)
	}
}

func TestCancelledOpenLeavesNothing(t *testing.T) {
	for delay := time.Duration(0); delay < 12*time.Millisecond; delay += time.Millisecond {
		ctx, cancel := context.WithTimeout(t.Context(), delay)
		box, err := Open(ctx, testSpec())
		cancel()
		if err == nil {
			wantOutput(t, box, shell("echo open"), "open")
			check(box.Close(0))
		} else if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		if left := must(proc.Descendants("/proc")); len(left) > 0 {
			t.Fatalf("after %v: left %+v", delay, left)
		}
	}
}

// play is the life of a holder that a test started.
func play(role string) error {
	if _, err := proc.Settle(); err != nil {
		return err
	}
	spec := testSpec(Bind{Source: os.Getenv("WORKSPACE"), Target: "/w"})
	spec.Unconfined = role == "unconfined"
	switch role {
	case "probe":
		return Probe(context.Background(), hostUID)
	case "keys":
		countTestKey()
		return nil
	case "replaced":
		path := must(os.Executable())
		check(os.Remove(path))
		write(path, "another file", 0o755)
	}
	// Let bwrap and init inherit the pipe too, so that they count as survivors.
	must(unix.FcntlInt(1, unix.F_DUPFD, 100))
	fmt.Println("opening")
	box, err := Open(context.Background(), spec)
	if err != nil {
		return err
	}
	c := shell(stubborn)
	c.Stdout, c.Limits = os.Stdout, Limits{CPU: 10}
	must(must(box.Start(c)).Wait())
	return nil
}

func spawnHolder(t *testing.T, path, role string, mode proc.Mode) (*proc.Keeper, *os.File) {
	r, w := pipe(t)
	defer w.Close()
	cmd := exec.Command(path)
	cmd.Env = append(os.Environ(), roleVariable+"="+role, "WORKSPACE="+workspace(t))
	cmd.Stdout, cmd.Stderr = w, w
	holder := must(proc.Spawn(cmd, mode))
	t.Cleanup(func() { killHolder(holder) })
	check(holder.Release())
	return holder, r
}

func killHolder(holder *proc.Keeper) {
	_ = holder.Signal(syscall.SIGKILL) // it may have ended already
	_ = holder.Exit()
}

func TestKilledHolderLeavesNoSurvivor(t *testing.T) {
	for name, mode := range map[string]proc.Mode{"isolated": proc.Isolated, "shared": proc.Shared} {
		for _, role := range []string{"confined", "unconfined"} {
			t.Run(name+"/"+role, func(t *testing.T) {
				// The first kill comes once all is running; the rest race the start.
				for _, delay := range []time.Duration{-1, 0, 1, 2, 4, 6, 9, 14} {
					holder, out := spawnHolder(t, self, role, mode)
					if delay < 0 {
						awaitLine(t, out, "up")
					} else {
						awaitLine(t, out, "opening")
						time.Sleep(delay * time.Millisecond)
					}
					killHolder(holder)
					if holder.Isolated {
						wantNoSurvivor(t, out)
					} else if _, err := io.ReadAll(out); err != nil {
						t.Fatalf("a process survived a kill after %d ms: %v", delay, err)
					}
				}
			})
		}
	}
}

func TestInitFromAnAwkwardExecutable(t *testing.T) {
	binary := string(must(os.ReadFile(self)))
	for role, perm := range map[string]os.FileMode{"replaced": 0o755, "private": 0o700} {
		t.Run(role, func(t *testing.T) {
			_, out := spawnHolder(t, write(t.TempDir()+"/holder", binary, perm), role, proc.Isolated)
			awaitLine(t, out, "up")
		})
	}
}
