package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"ocx/internal/fossil"
	"ocx/internal/gitmirror"
	"ocx/internal/handover"
	"ocx/internal/record"
	"ocx/internal/release"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// roles are the tools that hand over to the root's current release.
func roles() []string { return []string{"up", "serve", "daemon"} }

// upgrades holds the input that says whether a role hands over.
type upgrades struct {
	Pinned bool `json:"pinned,omitempty" doc:"stay this program; by default it hands over to the root's current release, at the start and whenever that changes"`
}

func (u upgrades) pinned() bool { return u.Pinned }

// asCurrentRelease makes a tool's function of a role's. The role's dry run is the trial of a release, so
// it must check every stored format that the role would open.
func asCurrentRelease[In interface{ pinned() bool }, Out any](
	name string, role func(context.Context, *tool.Call, In, *handover.Process) (Out, error),
) func(context.Context, *tool.Call, In) (Out, error) {
	return func(ctx context.Context, call *tool.Call, in In) (result Out, err error) {
		if err := needLinux(runtime.GOOS); err != nil {
			return result, err
		}
		dir, log := root.Dir(call.Root), logger()
		_, noHome := os.Stat(homeFile(dir))
		config := handover.Config{
			Log: log,
			// The first `up` may need a password from its command line, and that has been written over.
			Late: name == "up" && noHome != nil,
			Programs: func() (current, previous string, err error) {
				if in.pinned() || call.DryRun {
					return "", "", nil
				}
				return programs(dir)
			},
			Report: func(r handover.Refusal) {
				if err := noteRefusal(dir, name, r); err != nil {
					log.Warn("cannot note whether the current release was taken", "why", err)
				}
			},
		}
		err = handover.Run(ctx, config, func(ctx context.Context, process *handover.Process) (err error) {
			if err = dir.Check(); err == nil {
				result, err = role(ctx, call, in, process)
			}
			return err
		})
		return result, err
	}
}

// announce gives a role's answer, which a process does once however many releases it runs.
func announce(call *tool.Call, process *handover.Process, result any) {
	if process.Resumed() {
		result = nil
	}
	call.Ready(result)
	process.Ready()
}

func programs(dir root.Dir) (current, previous string, err error) {
	store := release.Of(dir)
	state, err := store.State()
	program := func(name string) string {
		if name == "" {
			return ""
		}
		return filepath.Join(store.Folder(name), release.OCX)
	}
	return program(state.Current), program(state.Previous), err
}

// rehearse returns why this release could not open a repository and what lies beside it.
func rehearse(ctx context.Context, file string) error {
	path, err := filepath.EvalSymlinks(file)
	if err != nil {
		return err
	}
	repo, err := fossil.Open(path)
	if err != nil {
		return err
	}
	defer repo.Close()
	return errors.Join(fossil.CheckVersion(ctx), vault.Rehearse(ctx, filepath.Join(record.Folder(path), record.VaultFile)), gitmirror.Rehearse(ctx, repo))
}

func refusalFile(dir root.Dir, role string) runstate.File[handover.Refusal] {
	return runstate.File[handover.Refusal](filepath.Join(dir.Releases(), "refused-by-"+role+".json"))
}

func noteRefusal(dir root.Dir, role string, r handover.Refusal) error {
	if r == (handover.Refusal{}) {
		return refusalFile(dir, role).Remove()
	}
	return refusalFile(dir, role).Jot(r)
}

// refusals returns why each role that has refused the root's current release did so.
func refusals(dir root.Dir) []error {
	current, err := release.Program(dir)
	found := []error{err}
	for _, role := range roles() {
		r, err := refusalFile(dir, role).Load()
		if current != "" && r.Program == current {
			err = tool.Errorf(tool.Setup, "ocx %s did not take the current release, %s: %s", role, filepath.Base(filepath.Dir(current)), r.Why).
				WithFix("accept another release, or go back with: ocx rollback")
		}
		found = append(found, err)
	}
	return found
}
