// Package slurm submits batch jobs to Slurm and follows them, through sbatch, squeue and scancel.
//
// A job is known by its name, which the caller chooses and can store before the job exists. So a crash,
// or an sbatch that times out after it has got through, leaves no job that cannot be found again.
//
// Slurm's programs get only a few harmless variables, since sbatch hands its environment to the job,
// and since SBATCH_* and SQUEUE_* would change what they do.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// patience is well beyond the time after which Slurm's programs give up on their controller.
const patience = 2 * time.Minute

// A Request describes a job of one task on one node. A limit that is zero is left to the partition.
type Request struct {
	Name       string
	Script     string
	Log        string // the file to which its output is added
	Partition  string
	Options    []string // further arguments of sbatch; the other fields win over them
	Processors int
	GPUs       int
	Memory     int64 // bytes
	Time       time.Duration
}

func (r Request) args() []string {
	args := append(slices.Clone(r.Options), "--job-name="+r.Name, "--no-requeue", "--nodes=1", "--ntasks=1", "--chdir=/",
		"--open-mode=append", "--output="+strings.ReplaceAll(r.Log, "%", "%%"))
	add := func(given bool, format string, value any) {
		if given {
			args = append(args, fmt.Sprintf(format, value))
		}
	}
	add(r.Partition != "", "--partition=%s", r.Partition)
	add(r.Processors > 0, "--cpus-per-task=%d", r.Processors)
	add(r.GPUs > 0, "--gres=gpu:%d", r.GPUs)
	add(r.Memory > 0, "--mem=%dM", (r.Memory-1)>>20+1)
	add(r.Time > 0, "--time=%d", int64((r.Time-1)/time.Minute+1))
	return args
}

// ErrRejected marks a request that Slurm will not take, however often it is asked.
var ErrRejected = errors.New("sbatch rejected the job")

// Submit queues a job that Slurm never starts twice. After any error but [ErrRejected] it may exist all the same.
func Submit(ctx context.Context, r Request) error {
	_, err := run(ctx, r.Script, "sbatch", r.args()...)
	if f, ok := errors.AsType[failure](err); ok && !f.passes() {
		return fmt.Errorf("%w: %s", ErrRejected, string(f))
	}
	return err
}

// Cancel ends a job, whether it waits or runs.
func Cancel(ctx context.Context, id string) error {
	_, err := run(ctx, "", "scancel", id)
	return err
}

// Installed fails unless Slurm's programs are on PATH.
func Installed() error {
	for _, program := range []string{"sbatch", "squeue", "scancel"} {
		if _, err := exec.LookPath(program); err != nil {
			return err
		}
	}
	return nil
}

// A failure is what a program said before it exited with an error.
type failure string

func (f failure) Error() string { return string(f) }

// passes reports whether the trouble is the cluster's and not the request's. The exit status does not tell.
func (f failure) passes() bool {
	said := strings.ToLower(string(f))
	return slices.ContainsFunc([]string{
		"unable to contact", "timed out", "connection", "communication", "zero bytes", "temporarily", "standby", "authentication", "maxsubmit",
	}, func(words string) bool { return strings.Contains(said, words) })
}

func run(ctx context.Context, stdin, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(stdin), time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains([]string{"PATH", "HOME", "SSL_CERT_FILE", "SSL_CERT_DIR", "SLURM_CONF", "SLURM_CONF_SERVER"}, name)
	})
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return "", failure(strings.Join(strings.Fields(string(exit.Stderr)), " "))
	} else if err != nil {
		return "", fmt.Errorf("%s: %w", program, err)
	}
	return string(out), nil
}
