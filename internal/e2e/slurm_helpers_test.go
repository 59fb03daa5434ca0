//go:build slurm

package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/ocxtest"
)

const sealedVariable = "OCX_TEST_SEALED"

// sealed reports whether the test is in namespaces of its own, and otherwise runs it again in some.
// Slurm's daemons listen on every address, so they get a network with only a loopback, an empty /run,
// and no root. They all end with the test's pid namespace.
func sealed(t *testing.T) bool {
	if os.Getenv(sealedVariable) != "" {
		return true
	}
	dir, err := os.MkdirTemp("", "ocx-slurm-")
	ocxtest.Must(t, err)
	defer os.RemoveAll(dir)
	ocxtest.Must(t, os.Chmod(dir, 0o755))
	self, err := os.Executable()
	ocxtest.Must(t, err)
	for name, file := range map[string]string{"ocx": ocxtest.Binary, "tests": self} {
		ocxtest.Must(t, exec.Command("install", "-m", "755", file, filepath.Join(dir, name)).Run())
	}
	args, drop := []string{"--net", "--uts", "--pid", "--mount-proc", "--kill-child"}, "--reuid=nobody --regid=nogroup --clear-groups"
	if os.Geteuid() != 0 {
		args, drop = append(args, "--map-current-user", "--keep-caps"), "--inh-caps=-all --ambient-caps=-all"
	}
	// Slurm's resolver wants a second address. The shell stays, to reap orphans.
	script := `set -e; ip link set lo up; ip address add 127.0.0.2/8 dev lo; hostname localhost; mount -t tmpfs none /run
		setpriv ` + drop + ` "$@"; exit`
	cmd := exec.CommandContext(t.Context(), "unshare", append(args, "sh", "-c", script, "sh", "./tests", "-test.v", "-test.run", "^"+t.Name()+"$")...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin", "OCX_TEST_BINARY=" + dir + "/ocx", sealedVariable + "=1"}
	out, err := cmd.CombinedOutput()
	if t.Log(string(out)); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("the sealed test failed: %v", err)
	}
	return false
}

// A cluster is a Slurm of two compute nodes with two processors each, and a project whose node submits to it.
// Only c2 has a GPU, which is a file of zeros.
type cluster struct {
	node
	conf    string
	daemons map[string]*exec.Cmd
}

const slurmConf = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=%[2]s
SlurmdUser=%[2]s
AuthInfo=socket=%[1]s/munge.socket
StateSaveLocation=%[1]s/state
SlurmdSpoolDir=%[1]s/spool-%%n
SlurmctldPidFile=%[1]s/controller.pid
SlurmdPidFile=%[1]s/%%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
SlurmdTimeout=10
MessageTimeout=5
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu
NodeName=c1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=7001 CPUs=2 RealMemory=8000
NodeName=c2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=7002 CPUs=2 RealMemory=8000 Gres=gpu:1
PartitionName=urgent Nodes=c1,c2 PriorityTier=2 Default=YES
PartitionName=work Nodes=c1,c2 PriorityTier=1
`

func upCluster(t *testing.T) *cluster {
	p := ocxtest.New(t)
	me, err := user.Current()
	ocxtest.Must(t, err)
	dir := filepath.Join(p.Home, "slurm")
	c := &cluster{node{p, t, p.Root}, p.Write("slurm/slurm.conf", fmt.Sprintf(slurmConf, dir, me.Username)), map[string]*exec.Cmd{}}
	gpu := filepath.Join(dir, "gpu0")
	ocxtest.Must(t, os.Symlink("/dev/zero", gpu))
	p.Write("slurm/gres.conf", "NodeName=c2 Name=gpu File="+gpu+"\n")
	c.start("munge", "munged", "--foreground", "--force", "--socket="+dir+"/munge.socket", "--key-file="+p.Write("slurm/key", rand.Text()+rand.Text()),
		"--pid-file="+dir+"/munge.pid", "--seed-file="+dir+"/munge.seed")
	ocxtest.WaitFor(t, "munge", func() bool { return exec.Command("munge", "--no-input", "--socket="+dir+"/munge.socket").Run() == nil })
	c.start("controller", "slurmctld", "-D")
	for _, name := range []string{"c1", "c2"} {
		c.start(name, "slurmd", "-D", "-N", name)
	}
	ocxtest.WaitFor(t, "both compute nodes", func() bool { return c.slurm("sinfo", "-h", "-p", "work", "-o", "%D %T") == "2 idle" })

	p.Env = []string{"SLURM_CONF=" + c.conf, "SOME_KEY=kept-from-jobs", "SBATCH_ARRAY_INX=1-2"}
	p.Write("root/settings/node.json", fmt.Sprintf(
		`{"launcher": "slurm", "slots": 1, "slurm": {"partition": "work", "options": ["--comment=from-settings"], "gpu_devices": [%q]}}`, dir+"/gpu*"))
	p.Start()
	return c
}

func (c *cluster) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = c.Home, []string{"PATH=" + os.Getenv("PATH"), "SLURM_CONF=" + c.conf}
	return cmd
}

// start starts one of the cluster's daemons.
func (c *cluster) start(name string, args ...string) {
	log, err := os.OpenFile(filepath.Join(c.Home, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	ocxtest.Must(c.t, err)
	defer log.Close()
	cmd := c.command(args...)
	cmd.Stdout, cmd.Stderr, c.daemons[name] = log, log, cmd
	ocxtest.Must(c.t, cmd.Start())
	c.t.Cleanup(func() { ocxtest.Kill(cmd) })
}

// slurm returns what one of Slurm's commands printed.
func (c *cluster) slurm(args ...string) string {
	out, _ := c.command(args...).CombinedOutput() // What it printed says how it went.
	return strings.TrimSpace(string(out))
}

// jobs returns the ids of a run's jobs that are in these states.
func (c *cluster) jobs(run, states string) (ids []string) {
	for line := range strings.Lines(c.slurm("squeue", "-h", "-t", states, "-o", "%i %j")) {
		if id, name, _ := strings.Cut(line, " "); strings.HasPrefix(name, "ocx-"+run[:10]) {
			ids = append(ids, id)
		}
	}
	return ids
}

// job waits for a job of the run in that state.
func (c *cluster) job(run, state string) string {
	c.t.Helper()
	var ids []string
	ocxtest.WaitFor(c.t, "a job that is "+state, func() bool {
		ids = c.jobs(run, state)
		return len(ids) > 0
	})
	return ids[0]
}

// hold sends a run that notes each start of its program, and waits until it runs. It goes on at a release.
func (c *cluster) hold(sets ...string) string {
	c.t.Helper()
	run := c.Send(c.Shell(`trap 'exit 0' TERM; echo start >> ~/starts; `+awaitGo+`cat ~/starts`, sets...))
	c.await(run, "starts", "start")
	return run
}
