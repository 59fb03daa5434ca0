package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox"
)

// KeptView returns a sandbox for looking into a workspace that no watcher holds, and the environment
// and folder of a command there. It takes nothing from the run's pattern but the workspace's place, and
// has no network.
func KeptView(dir root.Dir, record runstate.Workspace) (spec sandbox.Spec, command sandbox.Command, err error) {
	if within(dir.Workspaces(), record.Path) && !linkFree(dir.Workspaces(), record.Path) {
		return spec, command, fmt.Errorf("%s is, or lies behind, a link that a run could have made", record.Path)
	}
	settings, err := runstate.LoadSettings(dir)
	if err != nil {
		return spec, command, err
	}
	binds, path := system(false), systemPath
	if err := checkHidden(binds, dir, ""); err != nil {
		return spec, command, err
	}
	if record.Clone != "" {
		fossil, dirs, err := sandbox.Programs([]string{"fossil"}, os.Getenv("PATH"))
		if err != nil {
			return spec, command, err
		}
		binds, path = append(binds, fossil...), strings.Join(append(dirs, path), ":")
	}
	spec = sandbox.Spec{
		UID: defaultID, GID: defaultID, HostUID: settings.HostUID,
		Nested: true, // which older bubblewrap cannot forbid
		Binds:  append(binds, sandbox.Bind{Source: record.Path, Target: record.SeenAt, Own: record.Unconfined}),
		Files: []sandbox.File{
			{At: "/etc/passwd", Text: fmt.Sprintf("ocx:x:%d:%[1]d::/tmp:/bin/sh\n", defaultID)},
			{At: "/etc/group", Text: fmt.Sprintf("ocx:x:%d:\n", defaultID)},
		},
	}
	spec.Etc, _ = etcCopy(dir) // on a full disk, a shell to make room with matters more than these settings
	command.Env = []string{"HOME=/tmp", "USER=ocx", "LANG=C.UTF-8", "PATH=" + path}
	command.Dir = filepath.Join(record.SeenAt, record.Checkout)
	return spec, command, nil
}
