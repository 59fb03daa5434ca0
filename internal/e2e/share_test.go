//go:build long && linux

package e2e

import (
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/sandbox/proc"
)

func (n node) resources(run string) protocol.Resources {
	return ocxtest.Call[struct {
		Runs []struct{ Resources protocol.Resources }
	}](n.Project, "status", run).Runs[0].Resources
}

func TestARunWithNoLimitsGetsAShareOfItsNode(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.Shell(`head -c 50M /dev/zero > /dev/shm/file; sleep 9999 & (while :; do :; done) & ` + awaitGo +
		`cat /proc/self/oom_score_adj; nice; bash -c 'ulimit -Hu'`))
	var used protocol.Resources
	ocxtest.WaitFor(t, "status to show what the run uses", func() bool {
		used = n.resources(run)
		return used.Memory >= 50<<20 && used.Processes >= 3 && (used.Processors > 0 || used.CPUSeconds > 0)
	})
	if node := proc.HostMemory(); used.MemoryLimit < node/2 || used.MemoryLimit > node*3/4 {
		t.Errorf("on a node of %d bytes, its limit is %d", node, used.MemoryLimit)
	}
	shown, _ := n.Text("status", run)
	ocxtest.Contains(t, shown, " of "+protocol.Roughly(used.MemoryLimit)+" memory, ", "% CPU, ")

	n.release(run)
	_, out := n.ends(run, 1, "exited 0")
	said := strings.Fields(out.Stdout)
	if len(said) != 3 {
		t.Fatalf("it printed %q", out.Stdout)
	}
	niceness, _ := strconv.Atoi(said[1])
	processes, _ := strconv.Atoi(said[2])
	if said[0] != "1000" || niceness < 5 || processes < 1000 || processes > 9000 {
		t.Errorf("its oom_score_adj, niceness and limit on processes are %q", said)
	}
	if got := n.resources(run); got != (protocol.Resources{}) {
		t.Errorf("after its end it uses %+v", got)
	}
}

func TestFilesInMemoryCount(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	const limit = `limits.memory="64M"`
	memfd := strconv.Itoa(unix.SYS_MEMFD_CREATE)
	runs := map[string]string{}
	for name, script := range map[string]string{
		"in /dev/shm":       `head -c 100M /dev/zero > /dev/shm/file; sleep 9999`,
		"in a nested tmpfs": `bwrap --dev-bind / / --tmpfs /tmp sh -c 'head -c 100M /dev/zero > /tmp/file; sleep 9999'`,
		"with no name":      `perl -e '$fd = syscall(` + memfd + `, $name = "a", 0); open F, ">&=$fd"; print F "x" x 2**20 for 1..100; sleep 9999'`,
		"of System V":       `perl -e 'shmwrite(shmget(0, 2**20, 0600), "x", 0, 2**20) for 1..100; sleep 9999'`,
	} {
		runs[name] = n.Send(n.Shell(script, limit))
	}
	for name, run := range runs {
		t.Log("a file", name)
		n.ends(run, 1, "reached its memory limit")
	}

	// Ten processes have the same 20 MiB.
	forked := n.Send(n.Shell(`perl -e 'vec($big, 20 * 2**20, 8) = 1; for (1..9) { fork or last } sleep 9999' & `+awaitGo, limit))
	ocxtest.WaitFor(t, "the forked processes to be measured", func() bool { return n.resources(forked).Processes > 10 })
	n.release(forked)
	n.ends(forked, 1, "exited 0")
}

func TestATurnThatReachesItsMemoryLimitHasFailed(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	script := `case $(cat) in *grow*) head -c 100M /dev/zero > /dev/shm/file; sleep 9999;; *again*) echo answered > answer;; esac`
	run := n.Send(n.Shell(script, asSession, byTurns, `limits.memory="64M"`))
	n.Do("post", run, "grow")
	n.Said(run, "reached its memory limit")
	n.Do("post", run, "again")
	n.await(run, "answer", "answered")
}
