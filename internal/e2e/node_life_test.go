package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

// inBothModes runs a test with watchers in namespaces of their own, and as on a host that denies them.
func inBothModes(t *testing.T, test func(*testing.T, node)) {
	t.Parallel()
	for _, namespaces := range []bool{true, false} {
		t.Run(fmt.Sprint("namespaces=", namespaces), func(t *testing.T) {
			t.Parallel()
			test(t, upNode(t, fmt.Sprintf(`{"namespaces":%v}`, namespaces)))
		})
	}
}

// stubborn is a script that counts its starts, and leaves a process that only KILL ends.
func stubborn(sleep string) string {
	return "(trap '' TERM HUP; setsid " + sleep + " &); echo said-before; echo start >> starts; " + sleep
}

func TestNodeWatcherKilledAtAnyMoment(t *testing.T) {
	inBothModes(t, func(t *testing.T, n node) {
		sleep := uniqueSleep()
		for i := range 8 {
			// A manual run lets the test be there from the watcher's first instant.
			run := n.Send(n.Shell(stubborn(sleep)), "--manual")
			ocxtest.Must(t, n.folder(run).MarkByHand())
			runstate.RingBell(n.dir())
			ocxtest.WaitFor(t, "a watcher", n.folder(run).Watcher().Exists)
			time.Sleep(time.Duration(i*i) * 2 * time.Millisecond) // not a wait: it picks the moment
			n.signal(run, syscall.SIGKILL)
			// One that died before its claim is replaced.
			ocxtest.WaitFor(t, "an end or a second watcher's start", func() bool {
				if n.read(run, "starts") != "" {
					if watcher, _ := n.folder(run).LiveWatcher(); watcher != nil {
						_ = watcher.Signal(syscall.SIGKILL) // it may have just ended
					}
				}
				return len(n.Reports(run, protocol.KindEnded)) > 0
			})
			n.ends(run, 1, "lost")
			noSurvivor(t, sleep)
			n.counts(run, 1, 1)
			if starts := n.read(run, "starts"); len(starts) > len("start\n") {
				t.Errorf("the program's starts: %q", starts)
			}
		}
	})
}

func TestNodeLostRunKeepsItsOutputAndWorkspace(t *testing.T) {
	inBothModes(t, func(t *testing.T, n node) {
		sleep := uniqueSleep()
		run := n.Send(n.Shell(stubborn(sleep)))
		ocxtest.WaitFor(t, "output", func() bool { return n.folder(run).Stdout().End() > 0 })
		n.await(run, "starts", "start")
		if init, _ := n.folder(run).Init().Load(); init.PID != 0 {
			ocxtest.Must(t, syscall.Kill(init.PID, syscall.SIGSTOP)) // so that it cannot end itself
		}
		n.signal(run, syscall.SIGKILL)
		ended, out := n.ends(run, 1, "lost")
		noSurvivor(t, sleep)
		if ended.IsFinal() || out.Stdout != "said-before\n" {
			t.Errorf("it ended %+v with %+v", ended, out)
		}

		n.Do("resume", run)
		n.await(run, "starts", "start\nstart\n")
		n.signal(run, syscall.SIGTERM)
		if ended, out = n.ends(run, 2, "lost"); !strings.Contains(ended.Why, "told to end") || out.Stdout != "said-before\n" {
			t.Errorf("it ended %+v with %+v", ended, out)
		}
		noSurvivor(t, sleep)

		n.Do("stop", run)
		n.awaitRemoval(run)
		n.counts(run, 2, 3)
	})
}

func TestNodeRunFailsWithItsSandbox(t *testing.T) {
	t.Parallel()
	n := upNode(t, `{"namespaces": false}`) // Only then is the sandbox's init on file.
	sleep := uniqueSleep()
	run := n.Send(n.Shell(stubborn(sleep)))
	n.await(run, "starts", "start")
	init, err := n.folder(run).Init().Load()
	ocxtest.Must(t, err)
	ocxtest.Must(t, syscall.Kill(init.PID, syscall.SIGKILL))
	ended, _ := n.ends(run, 1, "failed")
	ocxtest.Contains(t, ended.Why, "the sandbox has ended")
	noSurvivor(t, sleep)
}

func TestNodeTriesAgainToPutARunAway(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	paused := func() string {
		run := n.Send(n.Shell(`echo start > starts; sleep 999`))
		n.await(run, "starts", "start")
		n.Do("stop", run, "--pause")
		n.ends(run, 1, "paused")
		return run
	}

	// No watcher can start while a folder is in the way of its assignment, as none can on a full disk.
	run := paused()
	obstacle := string(n.folder(run).Assignment()) + ".new"
	ocxtest.Must(t, os.Mkdir(obstacle, 0o700))
	n.Do("stop", run)
	n.AwaitLog(obstacle)
	ocxtest.Must(t, os.Remove(obstacle))
	n.awaitRemoval(run)

	// A watcher dies while it waits to remove the workspace.
	run = paused()
	lock, err := root.Lock(t.Context(), filepath.Join(n.dir().Runs(), "workspaces.lock"), root.Exclusive)
	ocxtest.Must(t, err)
	n.Do("stop", run)
	ocxtest.WaitFor(t, "a watcher to tidy up", func() bool {
		log, _ := os.ReadFile(n.folder(run).WatcherLog())
		return strings.Contains(string(log), "tidying up")
	})
	n.signal(run, syscall.SIGKILL)
	ocxtest.Must(t, root.Unlock(lock))
	lock.Close()
	n.awaitRemoval(run)

	// A power cut has left the last assignment empty.
	run = paused()
	ocxtest.Must(t, os.Truncate(string(n.folder(run).Assignment()), 0))
	n.Do("stop", run)
	n.awaitRemoval(run)
}

func TestNodeStopOutlivesItsWatcher(t *testing.T) {
	t.Parallel()
	n, sleep := upNode(t, ""), uniqueSleep()
	run := n.Send(n.Shell(stubborn(sleep)))
	n.await(run, "starts", "start")
	n.Do("stop", run)
	ocxtest.WaitFor(t, "the stop mark", n.folder(run).Ending().Exists)
	if watcher, _ := n.folder(run).LiveWatcher(); watcher != nil {
		_ = watcher.Signal(syscall.SIGKILL) // on a slow machine the grace may have passed
	}
	n.ends(run, 1, "stopped by "+n.Admin)
	noSurvivor(t, sleep)
	n.awaitRemoval(run)
}

func TestNodeDaemonKilled(t *testing.T) {
	t.Parallel()
	n, start := upNode(t, "").another()
	daemon, sleep := start(), uniqueSleep()
	n.Stops(tool.Conflict, "already running", "daemon", "--credentials", filepath.Join(n.Home, "other.json"), "--root", n.root)
	send := func(script string) string {
		run := n.Send(n.Shell("echo start >> starts; "+script), "--login", "other")
		n.await(run, "starts", "start")
		return run
	}
	finishes, adopted, dies, forgotten := send(awaitGo+"cat starts"), send(sleep), send(sleep), send(sleep)
	ocxtest.Kill(daemon)

	n.release(finishes)
	if out := n.Output(finishes); out != "start\n" {
		t.Errorf("without a daemon the run printed %q", out)
	}
	for _, run := range []string{dies, forgotten} {
		n.signal(run, syscall.SIGKILL)
		_, err := n.folder(run).AwaitWatcher(t.Context())
		ocxtest.Must(t, err)
	}
	ocxtest.Must(t, os.RemoveAll(string(n.folder(forgotten))))
	daemon = start()
	n.ends(dies, 1, "lost")
	n.ends(forgotten, 1, "lost")
	n.counts(adopted, 1, 0)
	n.signal(adopted, syscall.SIGKILL)
	n.ends(adopted, 1, "lost")
	noSurvivor(t, sleep)

	// Killed while it starts watchers, it neither loses a run nor starts one twice.
	var runs []string
	for i := range 6 {
		runs = append(runs, n.Send(n.Shell("echo start >> starts; cat starts"), "--login", "other"))
		time.Sleep(time.Duration(i) * time.Millisecond) // not a wait: it picks the moment
		ocxtest.Kill(daemon)
		daemon = start()
	}
	for _, run := range runs {
		if out := n.Output(run); out != "start\n" {
			t.Errorf("the program's starts: %q", out)
		}
		n.counts(run, 1, 1)
	}
}

func TestNodeReportsWaitForTheServer(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	layers := n.SignedIn("echo up > up; "+awaitGo+"echo the-answer", `process.reply="stdout"`)
	patient, killed := n.Send(layers), n.Send(layers)
	n.await(patient, "up", "up")
	n.await(killed, "up", "up")
	n.Crash()
	for _, run := range []string{patient, killed} {
		n.release(run)
		ocxtest.WaitFor(t, "the last report", func() bool {
			claim, _ := n.folder(run).Claim().Load()
			return claim.Concluded
		})
	}
	n.signal(killed, syscall.SIGKILL)
	n.Start()
	for _, run := range []string{patient, killed} {
		n.Output(run)
		if posts := n.Posts(run); len(posts) != 4 || posts[2].Text != "the-answer" || posts[2].Sender != "run-"+run[:8] {
			t.Errorf("the thread is %+v", posts)
		}
	}
}

func TestNodeWatcherThatCannotStartDoesNotSpin(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.Shell("true"), "--manual")
	ocxtest.Must(t, os.MkdirAll(string(n.folder(run).Claim())+".new", 0o700)) // so that no claim can be written
	began := time.Now()
	n.Do("run", run)
	ocxtest.WaitFor(t, "three deaths", func() bool {
		log, _ := os.ReadFile(n.folder(run).WatcherLog())
		return strings.Count(string(log), "claim.json") >= 3
	})
	if took := time.Since(began); took < time.Second {
		t.Errorf("three watchers were started within %v", took)
	}
	ocxtest.Must(t, os.Remove(string(n.folder(run).Claim())+".new"))
	n.Output(run)
}

func TestNodePauseAndResume(t *testing.T) {
	t.Parallel()
	n, sleep := upNode(t, ""), uniqueSleep()
	// On the host's network the gate moves with each attempt, and the clone must follow it.
	layers := n.Checkout(`echo life >> ~/lives; echo $OCX_SERVER >> ~/gates; if [ -e work ]; then fossil add work; fossil commit -m resumed; cat ~/steps; else
		touch work; echo up > ~/up; `+sleep+`; fi`, `sandbox.network=true`)
	layers.Workspace = append(layers.Workspace, protocol.Step{Step: protocol.StepCommand, Command: []string{"sh", "-c", "echo step >> ~/steps"}})
	run := n.Send(layers)
	n.await(run, "up", "up")
	n.Do("stop", run, "--pause")
	if ended, _ := n.ends(run, 1, "paused by "+n.Admin); ended.Workspace != "" {
		t.Errorf("a paused run's workspace is %q", ended.Workspace)
	}
	noSurvivor(t, sleep)
	n.Do("resume", run)
	ended, out := n.ends(run, 2, "exited 0")
	if hash, _, _ := n.Checkin("resumed"); hash == "" || ended.Workspace != protocol.Removed || strings.Count(out.Stdout, "step\n") != 1 {
		t.Errorf("the check-in is %q and the workspace %q after:\n%s%s", hash, ended.Workspace, out.Stdout, out.Stderr)
	}
}

func TestNodeRestartsInTheSameWorkspace(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.Shell(`echo life >> lives; wc -l < lives; [ $(wc -l < lives) = 1 ] || `+uniqueSleep(), `process.restart=true`))
	if ended, out := n.ends(run, 1, "exited 0"); ended.IsFinal() || ended.Workspace != "" || out.Stdout != "1\n" {
		t.Errorf("it ended %+v with %+v", ended, out)
	}
	n.await(run, "lives", "life\nlife\n")
	n.Do("stop", run)
	if ended, _ := n.ends(run, 2, "stopped"); ended.Workspace != protocol.Removed {
		t.Errorf("the workspace is %q", ended.Workspace)
	}
}

func TestNodeSlots(t *testing.T) {
	t.Parallel()
	n := upNode(t, "\uFEFF{\"slots\": 1}\r\n")
	turns := n.Send(n.Shell("cat >> lines", `process.session=true`, `process.deliveries="start"`))
	n.await(turns, "lines", "objective")
	n.awaitStanding(turns, "idle")
	n.await(n.Send(n.Shell("cat > lines", `process.session=true`)), "lines", "objective")

	// Neither session holds the one slot now.
	holder := n.Send(n.Shell("echo up > up; " + awaitGo))
	n.await(holder, "up", "up")
	stopped, older, newer := n.Send(n.Shell("true")), n.Send(n.Shell("echo up > up; "+awaitGo)), n.Send(n.Shell("true"))
	n.Do("post", turns, "no-slot")
	n.awaitStanding(turns, "working")
	n.Do("stop", turns, "--pause")
	n.ends(turns, 1, "paused")
	n.Do("stop", stopped)
	n.ends(stopped, 1, "stopped")
	n.counts(stopped, 0, 1)
	n.counts(older, 0, 0)
	if lines := n.read(turns, "lines"); !strings.Contains(lines, "objective") || strings.Contains(lines, "no-slot") {
		t.Errorf("want the first turn, and none without a slot, in %q", lines)
	}

	n.release(holder)
	n.await(older, "up", "up")
	n.counts(newer, 0, 0)
	n.signal(older, syscall.SIGKILL)
	n.Output(newer)
	n.Do("resume", turns)
	n.await(turns, "lines", "no-slot")
}

func TestNodeManualRuns(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.Shell("true"), "--manual")
	n.Do("run", run[:10], "--dry-run")
	later := n.Send(n.Shell("true"))
	n.Output(later)
	n.counts(run, 0, 0)
	n.Stops(tool.Conflict, "not waiting", "run", later)
	text, _ := n.Text("run", run[:10])
	ocxtest.Contains(t, text, "will start")
	n.Output(run)

	other, start := n.another()
	ocxtest.Kill(start())
	marked, watched := n.Send(n.Shell("true"), "--manual", "--login", "other"), n.Send(n.Shell("echo by-hand"), "--manual", "--login", "other")
	n.Stops(tool.Conflict, "for the node other", "run", marked)
	text, _ = n.Text("run", marked, "--root", other.root, "--server", n.URL, "--credentials", n.Credentials)
	ocxtest.Contains(t, text, "no daemon is running")

	watch := []string{"watch", watched, n.URL, filepath.Join(n.Home, "other.json"), "--root", other.root}
	n.Stops(tool.Conflict, "--by-hand", watch...)
	n.Do(append(watch, "--by-hand")...)
	ocxtest.Contains(t, n.Output(watched), "by-hand")
	n.Stops(tool.Conflict, "started here already", watch...)
	start()
	n.Output(marked)
}

func TestNodeLogs(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.Shell("echo first; echo trouble >&2; " + awaitGo + "printf last"))
	seen, err := os.Create(filepath.Join(n.Home, "seen"))
	ocxtest.Must(t, err)
	defer seen.Close()
	shown := func() string {
		data, _ := os.ReadFile(seen.Name())
		return string(data)
	}
	follow := n.Command("logs", run[:10], "--follow")
	follow.Stdout = seen
	ocxtest.Must(t, follow.Start())
	defer ocxtest.Kill(follow)
	ocxtest.WaitFor(t, "live output", func() bool { return strings.Contains(shown(), "first") && strings.Contains(shown(), "trouble") })
	n.release(run)
	ocxtest.Must(t, follow.Wait())
	if text := shown(); strings.Count(text, "first") != 1 || !strings.HasSuffix(text, "last\n") {
		t.Errorf("following showed %q", text)
	}

	text, _ := n.Text("logs", n.URL+"/forumpost/"+run[:12])
	ocxtest.Contains(t, text, "first\nlast\n", "trouble")
	text, _ = n.Text("logs", run, "--root", t.TempDir(), "--server", n.URL, "--credentials", n.Credentials)
	ocxtest.Contains(t, text, "first\nlast\n", "trouble", "no files on this machine")
	n.Stops(tool.Invalid, "does not name a run", "logs", "../x")
}
