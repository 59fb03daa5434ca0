package runstate

import (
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
		s := Settings{Slots: 1, HostUID: 1}
		err := s.decode([]byte(text))
		if want == "" && (err != nil || !s.Scheduled() || s.Slurm.Partition != "gpu") || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}
