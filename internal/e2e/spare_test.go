package e2e

import (
	"syscall"
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/runstate"
)

func TestProcessesThatAreKeptReady(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	watchers := func(run string) []int { return ocxtest.Processes("watch " + run + " " + p.URL + " ") }
	writers := func() []int { return ocxtest.Processes("http " + p.Repository + " --nojail --localauth") }
	ready := func() {
		t.Helper()
		p.Output(p.Send(p.Shell("true")))
		ocxtest.WaitFor(t, "the spares", func() bool { return len(watchers(runstate.AnyRun)) == 1 && len(writers()) == 2 })
	}

	ready()
	for _, pid := range append(watchers(runstate.AnyRun), writers()...) {
		ocxtest.Must(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	ocxtest.WaitFor(t, "their end", func() bool { return len(watchers(runstate.AnyRun))+len(writers()) == 0 })
	ready()

	run := p.Send(p.Shell("exec sleep 1000"))
	p.Started(run)
	// Until it has become bwrap, the watcher's child has the same command line.
	ocxtest.WaitFor(t, "ps to show the run's one watcher", func() bool { return len(watchers(run)) == 1 })
	p.Crash()
	ocxtest.WaitFor(t, "the spares to end with their parent", func() bool { return len(watchers(runstate.AnyRun))+len(writers()) == 0 })
}
