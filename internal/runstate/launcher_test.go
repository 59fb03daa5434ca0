package runstate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLauncherSettings(t *testing.T) {
	for text, want := range map[string]string{
		`{"launcher": "slurm", "slurm": {"partition": "gpu", "options": ["--account=my lab"]}}`: "",
		`{"launcher": "kubernetes"}`:                `must be "local" or "slurm"`,
		`{"launchr": "slurm"}`:                      "launcher",
		`{"slurm": {"partiton": "gpu"}}`:            "partition",
		`{"slurm": {"options": ["-A", "lab"]}}`:     "long form",
		`{"slurm": {"options": ["--account lab"]}}`: "long form",
		`{"slurm": {"options": ["--array=1-2"]}}`:   "may not hold --array",
		`{"slurm": {"gpu_devices": ["nvidia0"]}}`:   "/dev/nvidia*",
	} {
		dir := newRoot(t)
		must(t, os.WriteFile(filepath.Join(dir.Settings(), "node.json"), []byte(text), 0o600))
		s, err := LoadSettings(dir)
		if want == "" && (err != nil || !s.Scheduled() || s.Slurm.Partition != "gpu") || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}
