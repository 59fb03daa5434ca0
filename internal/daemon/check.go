package daemon

import (
	"context"
	"slices"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox"
	"ocx/internal/sandbox/proc"
	"ocx/internal/slurm"
	"ocx/internal/tool"
	"ocx/internal/workspace"
)

// Check returns what would keep this host from running runs in the root, each as a [tool.Error] with
// its fix. It changes nothing.
func Check(ctx context.Context, dir root.Dir) []error {
	settings, err := runstate.LoadSettings(dir)
	_, rSendersErr := runstate.LoadRSenders(dir)
	findings := []error{err, rSendersErr, workspace.CheckRoot(dir, ""), checkSandbox(ctx, settings)}
	if err := fossil.CheckVersion(ctx); err != nil {
		findings = append(findings, tool.Errorf(tool.Setup, "%w", err).WithFix("put Fossil 2.21 or later on the node's PATH"))
	}
	return slices.DeleteFunc(findings, func(err error) bool { return err == nil })
}

func checkSandbox(ctx context.Context, settings runstate.Settings) error {
	if settings.Scheduled() { // Sandboxes are made on the compute nodes.
		if err := slurm.Installed(); err != nil {
			return tool.Errorf(tool.Setup, "the launcher is slurm, but: %w", err).WithFix("put sbatch, squeue and scancel on the daemon's PATH")
		}
		return nil
	}
	if err := sandbox.Probe(ctx, settings.HostUID); err != nil {
		return tool.Errorf(tool.Setup, "%w", err).WithFix("do that on the node, and check it with: ocx health")
	}
	return nil
}

// probe learns what this host allows, before a run waits on the answer.
func (d *Daemon) probe(ctx context.Context) {
	if err := d.probeSandbox(ctx); err != nil {
		d.log.Warn("sandboxed runs will be refused", "why", tool.Explain(err))
	}
	if !d.common.Settings.Namespaces {
		return
	}
	if err := proc.Namespaces(); err != nil {
		d.log.Info("watchers get no namespaces of their own here", "why", err)
	}
}

// awaitSandbox probes a host that could not sandbox until it can. Nothing else would, since a pool
// offers no run to such a machine.
func (d *Daemon) awaitSandbox(ctx context.Context) {
	for p := (pause{}); !d.sandboxWorks.Load(); {
		p.begin(5 * time.Minute)
		if retry.Sleep(ctx, p.length) != nil {
			return
		}
		if d.probeSandbox(ctx) == nil {
			d.log.Info("this host can make sandboxes now")
			runstate.RingBell(d.root) // so that the servers hear of it
		}
	}
}

func (d *Daemon) probeSandbox(ctx context.Context) error {
	err := workspace.CheckRoot(d.root, d.only)
	if err == nil {
		err = checkSandbox(ctx, d.common.Settings)
	}
	if err == nil {
		d.sandboxWorks.Store(true)
	}
	return err
}

// inDoubt reports whether the host may be unable to take a run.
func (d *Daemon) inDoubt(offer protocol.Offer) bool {
	if offer.Unconfined {
		return runstate.AllowUnconfined(d.root) != nil
	}
	return !d.sandboxWorks.Load()
}
