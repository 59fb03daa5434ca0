package runstate

import (
	"cmp"
	"path/filepath"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// LoadRSenders reads what the node allows an isolated run. With no file, that is the default.
func LoadRSenders(dir root.Dir) (settings protocol.RSenders, err error) {
	path := filepath.Join(dir.Settings(), "r-senders.json")
	err = loadWritten(path, &settings)
	if err = cmp.Or(err, checkVersion(settings.Version, protocol.RSendersVersion)); err != nil {
		return settings, tool.Errorf(tool.Setup, "%s: %w", filepath.Base(path), err).WithFix("mend %s, or delete it to have the defaults", tool.Quote(path))
	}
	return settings, nil
}
