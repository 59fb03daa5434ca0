package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/runstate"
	"ocx/internal/sandbox"
)

const (
	// checkoutFile is Fossil's database at the top of a checkout.
	checkoutFile = ".fslckout"
	// maxSaid bounds what is read from Fossil: enough to list half a million files.
	maxSaid = 64 << 20
)

// A fossilBox runs the node's own Fossil commands on a workspace. Its sandbox takes nothing from the
// run's pattern but the workspace's place, and has no network.
type fossilBox struct {
	box     *sandbox.Box
	program string
	top     string
	env     []string
}

func (s Site) openFossil(ctx context.Context, record runstate.Workspace) (*fossilBox, error) {
	program, err := fossil.Program()
	if err != nil {
		return nil, err
	}
	binds, _, err := sandbox.Programs([]string{program}, "")
	if err != nil {
		return nil, err
	}
	binds = append(append(sandbox.System(), binds...), sandbox.Bind{Source: record.Path, Target: record.SeenAt})
	box, err := s.OpenBox(ctx, sandbox.Spec{
		UID: defaultID, GID: defaultID, Binds: binds, Unconfined: record.Unconfined,
		Nested: true, // which older bubblewrap cannot forbid
	})
	if err != nil {
		return nil, err
	}
	home := s.fossilHome(record, "")
	return &fossilBox{box, program, record.SeenAt, []string{"HOME=" + home, "FOSSIL_HOME=" + home, "USER=nobody"}}, nil
}

// fossilHome returns where Fossil keeps its own settings: not in HOME, which may be the checkout, and
// not on disk, where each sandbox's first command would wait for the new file to be synced.
func (s Site) fossilHome(record runstate.Workspace, dev string) string {
	if record.Unconfined {
		return string(s.Folder)
	}
	return filepath.Join(cmp.Or(dev, "/dev"), "shm")
}

// run runs Fossil in a folder of the workspace, and returns all that it printed.
func (f *fossilBox) run(ctx context.Context, dir string, args ...string) (string, error) {
	read, write, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer read.Close()
	defer context.AfterFunc(ctx, func() { read.Close(); f.close() })()
	process, err := f.box.Start(sandbox.Command{
		Args: append([]string{f.program}, args...), Env: f.env, Dir: filepath.Join(f.top, dir), Stdout: write, Stderr: write,
	})
	write.Close()
	if err != nil {
		return "", err
	}
	said, err := io.ReadAll(io.LimitReader(read, maxSaid))
	if len(said) == maxSaid {
		return "", fmt.Errorf("fossil %s printed more than %d MiB", args[0], maxSaid>>20)
	}
	status, waitErr := process.Wait()
	if err := cmp.Or(context.Cause(ctx), err, waitErr); err != nil {
		return "", fmt.Errorf("fossil %s: %w", args[0], err)
	}
	if status.Exit != 0 {
		return "", fmt.Errorf("fossil %s failed: %s", args[0], strings.TrimSpace(string(said[max(len(said)-500, 0):])))
	}
	return string(said), nil
}

func (f *fossilBox) close() {
	_ = f.box.Close(0) // only Fossil ran here, and what it could not finish has been reported
}
