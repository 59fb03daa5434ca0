package runstate

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// The launchers.
const (
	LocalLauncher = "local"
	SlurmLauncher = "slurm"
)

// Scheduled reports whether a cluster's scheduler, and not the node's slots, decides when runs start.
func (s Settings) Scheduled() bool { return s.Launcher == SlurmLauncher }

// Slurm says how a node's jobs are submitted.
type Slurm struct {
	Partition  string   `json:"partition,omitempty"`
	Options    []string `json:"options,omitempty"`     // further arguments of sbatch
	GPUDevices []string `json:"gpu_devices,omitempty"` // globs of the devices that a run with GPUs is shown
}

// Devices returns those of this host that a run with GPUs is shown.
func (s *Slurm) Devices() (paths []string) {
	globs := []string{"/dev/nvidia*", "/dev/kfd", "/dev/dri"}
	if s != nil && len(s.GPUDevices) > 0 {
		globs = s.GPUDevices
	}
	for _, glob := range globs {
		matches, _ := filepath.Glob(glob) // The settings' check has seen that it is one.
		paths = append(paths, matches...)
	}
	return paths
}

func (s Settings) checkLauncher() error {
	if !slices.Contains([]string{"", LocalLauncher, SlurmLauncher}, s.Launcher) {
		return fmt.Errorf("launcher must be %q or %q, not %.40q", LocalLauncher, SlurmLauncher, s.Launcher)
	}
	if s.Slurm == nil {
		return nil
	}
	if err := s.Slurm.check(); err != nil {
		return fmt.Errorf("slurm: %w", err)
	}
	return nil
}

func (s *Slurm) check() error {
	// With these there would not be one job, on this cluster, that runs our script with our environment.
	barred := []string{"--array", "--wrap", "--wait", "--test-only", "--clusters", "--export", "--export-file", "--get-user-env", "--requeue"}
	for _, option := range s.Options {
		if name, _, _ := strings.Cut(option, "="); !strings.HasPrefix(name, "--") || name == "--" || strings.Contains(name, " ") {
			return fmt.Errorf(`write each of options in its long form, like "--account=lab", not %.40q`, option)
		} else if slices.Contains(barred, name) {
			return fmt.Errorf("options may not hold %s", name)
		}
	}
	for _, glob := range s.GPUDevices {
		if _, err := filepath.Match(glob, ""); err != nil || !filepath.IsAbs(glob) {
			return fmt.Errorf(`write each of gpu_devices like "/dev/nvidia*", not %.40q`, glob)
		}
	}
	return nil
}

// Job is the name of the scheduler's job that holds the run's watcher. It exists from before the job
// is submitted until it is over.
func (f Folder) Job() File[string] { return File[string](f.Path("job.json")) }
