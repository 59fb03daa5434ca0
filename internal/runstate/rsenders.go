package runstate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// LoadRSenders reads what the node allows an isolated run. With no file, that is the default.
func LoadRSenders(dir root.Dir) (settings protocol.RSenders, err error) {
	path := filepath.Join(dir.Settings(), "r-senders.json")
	data, err := os.ReadFile(path)
	if err = unlessMissing(err); err == nil && strings.TrimSpace(tool.CleanText(string(data))) != "" {
		err = protocol.DecodeFile(string(data), &settings)
	}
	if err == nil && settings.Version > protocol.RSendersVersion {
		err = fmt.Errorf("it has version %d, and this OCX knows only version %d", settings.Version, protocol.RSendersVersion)
	}
	if err != nil {
		return settings, tool.Errorf(tool.Setup, "%s: %w", filepath.Base(path), err).WithFix("mend %s, or delete it to have the defaults", tool.Quote(path))
	}
	return settings, nil
}
