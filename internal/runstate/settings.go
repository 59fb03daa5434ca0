package runstate

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// DefaultHostUID lies in a range that neither Debian nor systemd gives out, and that containers map.
const DefaultHostUID = 65521

// Settings are what a node's owner may choose, in settings/node.json.
type Settings struct {
	Slots      int  `json:"slots"`      // how many runs may be busy at once
	HostUID    int  `json:"host_uid"`   // who sandboxes are to the host, when the node is root
	Namespaces bool `json:"namespaces"` // whether watchers get namespaces of their own, where they can

	Launcher string `json:"launcher,omitempty"` // where watchers run; by default on this host
	Slurm    *Slurm `json:"slurm,omitempty"`

	// The caps on what the node keeps, and the free space below which it takes no run.
	Logs           protocol.Size `json:"logs"`
	Caches         protocol.Size `json:"caches"`
	KeptWorkspaces protocol.Size `json:"kept_workspaces"`
	MinFree        protocol.Size `json:"min_free"`
}

// LoadSettings reads the node's settings. With an error it returns the defaults.
func LoadSettings(dir root.Dir) (Settings, error) {
	defaults := Settings{Slots: 4 * runtime.NumCPU(), HostUID: DefaultHostUID, Namespaces: true}
	defaults.Logs, defaults.Caches, defaults.KeptWorkspaces, defaults.MinFree = 512<<20, 20<<30, 20<<30, 512<<20
	path, settings := filepath.Join(dir.Settings(), "node.json"), defaults
	err := loadWritten(path, &settings)
	if err = cmp.Or(err, settings.check()); err != nil {
		return defaults, tool.Errorf(tool.Setup, "%s: %w", path, err).WithFix(`write it like {"slots": 8}, or delete it to have the defaults`)
	}
	return settings, nil
}

// LoadRSenders reads what the node allows an isolated run. With no file, that is the default.
func LoadRSenders(dir root.Dir) (settings protocol.RSenders, err error) {
	path := filepath.Join(dir.Settings(), "r-senders.json")
	if err := loadWritten(path, &settings); err != nil {
		return settings, tool.Errorf(tool.Setup, "%s: %w", filepath.Base(path), err).WithFix("mend %s, or delete it to have the defaults", tool.Quote(path))
	}
	if settings.Limits.CostPerDay != 0 || settings.Limits.Stall != 0 { // A cap that is taken and ignored is worse than none.
		return settings, tool.Errorf(tool.Setup, "%s: a node cannot cap cost_per_day or stall; `ocx budget` sets what a run may spend", filepath.Base(path)).
			WithFix("take them out of %s", tool.Quote(path))
	}
	return settings, nil
}

// maxWritten bounds a file of settings.
const maxWritten = 256 << 10

// loadWritten reads a file of settings. One that is missing or blank sets nothing.
func loadWritten(path string, into any) error {
	file, err := os.Open(path)
	if err != nil {
		return unlessMissing(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxWritten+1))
	switch {
	case len(data) > maxWritten:
		return fmt.Errorf("it is larger than the limit of %s", protocol.Size(maxWritten))
	case err != nil || strings.TrimSpace(textfile.Unmarked(string(data))) == "":
		return err
	}
	return protocol.DecodeFile(string(data), into)
}

func (s Settings) check() error {
	switch {
	case s.Slots < 1:
		return fmt.Errorf("slots must be 1 or more, not %d", s.Slots)
	case s.HostUID < 1 || s.HostUID > math.MaxInt32:
		return fmt.Errorf("host_uid must be the number of a user other than root, not %d", s.HostUID)
	}
	return s.checkLauncher()
}

// AllowUnconfined returns nil if the node's owner lets runs go without a sandbox.
func AllowUnconfined(dir root.Dir) error {
	mark := filepath.Join(dir.Settings(), "unconfined")
	if exists(mark) {
		return nil
	}
	return tool.Errorf(tool.Refused, "the run has no sandbox, and this node runs nothing unconfined").
		WithFix(`add "sandbox": {} to the pattern; or, to give runs all the rights of the node's account: touch %s`, tool.Quote(mark))
}
