//go:build slurm

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ocx/internal/client"
	"ocx/internal/ocxtest"
)

func TestSlurmRunsWithinLimits(t *testing.T) {
	if t.Parallel(); !sealed(t) {
		return
	}
	c := upCluster(t)
	run := c.Send(c.Checkout(`touch ~/here; `+awaitGo+`echo "gpu $CUDA_VISIBLE_DEVICES $(head -c 3 `+c.Home+`/slurm/gpu0 | wc -c)"; ocx post $OCX_RUN "from a job"`,
		"limits.processors=2", "limits.gpus=1", "limits.memory=1G", "limits.wall=10m"))
	c.Started(run)
	id := c.job(run, "running")
	shown := c.slurm("scontrol", "show", "job", id)
	ocxtest.Contains(t, shown, "Partition=work", "NodeList=c2", "NumCPUs=2", "MinMemoryNode=1280M", "TimeLimit=00:15:00", "gpu:1", "Requeue=0", "Comment=from-settings")

	a, err := c.folder(run).Assignment().Load()
	ocxtest.Must(t, err)
	credentials, err := client.ReadCredentials(a.Credentials)
	ocxtest.Must(t, err)
	shown += c.slurm("scontrol", "write", "batch_script", id, "-")
	ocxtest.Contains(t, shown, "watch "+run)
	pids, first := ocxtest.Processes("watch "+run), 0
	for _, pid := range pids {
		for _, name := range []string{"environ", "cmdline", "status"} {
			data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
			shown += string(data)
			first += strings.Count(string(data), fmt.Sprintf("NSpid:\t%d\t1\n", pid))
		}
	}
	ocxtest.Contains(t, shown, "SLURM_JOB_ID="+id)
	if strings.Contains(shown, credentials.Password) || strings.Contains(shown, "kept-from-jobs") || first != 1 {
		t.Errorf("want no secret, and one watcher that is pid 1, in:\n%s", shown)
	}

	// The node has one slot, and neither a job nor a turn takes it.
	session := c.Send(c.SignedIn(`echo "heard $(cat)"`, "process.session=true", "process.deliveries=start", "process.reply=stdout"))
	c.Said(session, c.Do("post", session, "a word"))
	c.release(run)
	ocxtest.Contains(t, c.Output(run), "gpu 0 3")
	c.Said(run, "from a job")
	c.job(run, "completed")
	c.Do("stop", session)
	c.ends(session, 1, "stopped")
	if out := c.Output(c.Send(c.Shell(`ls ` + c.Home + `/slurm/gpu0 || echo none`))); out != "none\n" {
		t.Errorf("a run with no gpus sees %q", out)
	}

	ended, _ := c.ends(c.Send(c.Shell("true", "limits.gpus=9")), 1, "refused")
	ocxtest.Contains(t, ended.Why, "sbatch rejected the job", "node configuration")
	sender := c.AddUser("rita", "go234R")
	greedy := c.Send(c.Shell("true", "limits.gpus=1"), sender)
	ended, _ = c.ends(greedy, 1, "refused")
	ocxtest.Contains(t, ended.Why, "limits.gpus may be at most 0")
	modest := c.Send(c.Shell("true"), sender)
	c.Output(modest)
	ocxtest.Contains(t, c.slurm("scontrol", "show", "job", c.job(modest, "all")), "TimeLimit=01:05:00", "MinMemoryNode=4352M", "NumCPUs=1")
	if jobs := c.jobs(greedy, "all"); len(jobs) > 0 {
		t.Errorf("a run above its caps got the jobs %v", jobs)
	}
}

func TestSlurmQueuesStopsAndPauses(t *testing.T) {
	if t.Parallel(); !sealed(t) {
		return
	}
	c := upCluster(t)
	one, two := c.hold("limits.processors=2"), c.hold("limits.processors=2")
	stopped, cancelled, paused, patient := c.Send(c.Shell("true")), c.Send(c.Shell("true")), c.Send(c.Shell("true")), c.Send(c.Shell("true"))
	for _, run := range []string{stopped, cancelled, paused, patient} {
		c.awaitStanding(run, "queued")
	}
	text, _ := c.Text("status", stopped)
	ocxtest.Contains(t, text, "queued", "Slurm job "+c.job(stopped, "pending")+" is pending")

	// A new daemon finds the jobs that run and those that wait.
	c.Crash()
	c.Start()
	c.Do("stop", stopped)
	c.Do("stop", "--pause", paused)
	c.slurm("scancel", c.job(cancelled, "pending"))
	c.job(stopped, "cancelled")
	c.job(paused, "cancelled")
	c.ends(stopped, 1, "stopped")
	c.ends(paused, 1, "paused")
	ended, _ := c.ends(cancelled, 1, "refused")
	ocxtest.Contains(t, ended.Why, "was cancelled before the run started")

	c.Do("stop", one)
	c.ends(one, 1, "stopped")
	c.Do("stop", "--pause", two)
	c.ends(two, 1, "paused")
	c.Do("resume", two)
	c.Do("resume", paused)
	c.release(two)
	if _, out := c.ends(two, 2, "exit"); out.Stdout != "start\nstart\n" {
		t.Errorf("the resumed run printed %q", out.Stdout)
	}
	c.ends(paused, 2, "exit")
	c.Output(patient)
	for run, want := range map[string][3]int{stopped: {0, 1, 1}, cancelled: {0, 1, 1}, paused: {1, 2, 2}, patient: {1, 1, 1}, one: {1, 1, 1}, two: {2, 2, 2}} {
		c.counts(run, want[0], want[1])
		if jobs := c.jobs(run, "all"); len(jobs) != want[2] {
			t.Errorf("run %s had the jobs %v, want %d", run, jobs, want[2])
		}
	}
}

func TestSlurmTakesJobsAway(t *testing.T) {
	if t.Parallel(); !sealed(t) {
		return
	}
	c := upCluster(t)
	lost := func(run, why string) {
		t.Helper()
		ended, _ := c.ends(run, 1, "lost")
		ocxtest.Contains(t, ended.Why, why)
		c.counts(run, 1, 1)
		if starts, jobs := c.read(run, "starts"), c.jobs(run, "all"); starts != "start\n" || len(jobs) != 1 {
			t.Errorf("the program noted %q, in the jobs %v", starts, jobs)
		}
	}
	// Each program answers Slurm's signal by exiting with 0, which must not pass for success.
	cancelled := c.hold()
	c.slurm("scancel", c.job(cancelled, "running"))
	lost(cancelled, "was cancelled")

	preempted := c.hold("limits.gpus=1")
	c.slurm("sbatch", "--nodelist=c2", "--cpus-per-task=2", "--output=/dev/null", "--wrap=true")
	lost(preempted, "was pre-empted")

	// A run that is stopped while it is lost gets one more job, which puts its workspace away.
	// If Slurm rejects that, it is tried again.
	c.slurm("scontrol", "update", "PartitionName=work", "State=INACTIVE")
	c.Do("stop", cancelled)
	c.AwaitLog("starting its watcher: sbatch rejected the job")
	c.slurm("scontrol", "update", "PartitionName=work", "State=UP")
	c.awaitRemoval(cancelled)
	c.job(cancelled, "completed")

	orphan := c.hold("limits.gpus=1")
	step := "slurmstepd: [" + c.job(orphan, "running") + ".batch]"
	ocxtest.Kill(c.daemons["c2"])
	for _, pid := range slices.Concat(ocxtest.Processes(step), ocxtest.Processes("watch "+orphan)) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // It may have gone with its parent.
	}
	lost(orphan, "lost its compute node")
}

func TestSlurmControllerAway(t *testing.T) {
	if t.Parallel(); !sealed(t) {
		return
	}
	c := upCluster(t)
	running := c.hold()
	ocxtest.Must(t, c.daemons["controller"].Process.Signal(syscall.SIGTERM))
	ocxtest.Must(t, c.daemons["controller"].Wait())
	waiting := c.Send(c.Shell("true"))
	c.awaitStanding(waiting, "queued")
	text, _ := c.Text("status", waiting)
	ocxtest.Contains(t, text, "Slurm does not answer")
	c.start("controller", "slurmctld", "-D")
	c.Output(waiting)
	c.release(running)
	c.Output(running)
	c.counts(running, 1, 1)
}
