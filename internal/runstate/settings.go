package runstate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/suggest"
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
	data, err := os.ReadFile(path)
	if err = unlessMissing(err); err == nil {
		err = settings.decode(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	}
	if err != nil {
		return defaults, tool.Errorf(tool.Setup, "%s: %w", path, err).WithFix(`write it like {"slots": 8}, or delete it to have the defaults`)
	}
	return settings, nil
}

func (s *Settings) decode(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal(data, &given); err != nil {
		return fmt.Errorf("it is not a JSON object in UTF-8: %w", err)
	}
	if err := s.decodeLauncher(given); err != nil {
		return err
	}
	written := version
	fields := map[string]any{"version": &written, "slots": &s.Slots, "host_uid": &s.HostUID, "namespaces": &s.Namespaces}
	maps.Copy(fields, map[string]any{"logs": &s.Logs, "caches": &s.Caches, "kept_workspaces": &s.KeptWorkspaces, "min_free": &s.MinFree})
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if fields[key] == nil {
			return fmt.Errorf("unknown key %q; %s", key, suggest.Hint(key, append(slices.Collect(maps.Keys(fields)), "launcher", "slurm")))
		}
		if json.Unmarshal(given[key], fields[key]) == nil {
			continue
		}
		if _, size := fields[key].(*protocol.Size); size {
			return fmt.Errorf(`%s must be a size, such as "500M" or "20G", not %.40s`, key, given[key])
		}
		if key == "namespaces" {
			return fmt.Errorf("%s must be true or false, not %.40s", key, given[key])
		}
		return fmt.Errorf("%s must be a whole number, not %.40s", key, given[key])
	}
	switch {
	case written > version:
		return fmt.Errorf("it has version %d, and this OCX knows only version %d", written, version)
	case s.Slots < 1:
		return fmt.Errorf("slots must be 1 or more, not %d", s.Slots)
	case s.HostUID < 1 || s.HostUID > math.MaxInt32:
		return fmt.Errorf("host_uid must be the number of a user other than root, not %d", s.HostUID)
	}
	return nil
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
