// Package host holds the tools that work on a node's own files. They need no login: whoever owns the
// root owns its runs. For a run that is elsewhere, logs and attach go through the server.
package host

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

const group = "Runs"

// Tools returns the tools of this package.
func Tools() []*tool.Tool { return []*tool.Tool{Run, Logs, Attach, Shell, Workspaces, Drain} }

// ownRoot returns the call's root, unless it is another account's. Even the superuser is refused,
// since the files it made would be closed to the node.
func ownRoot(call *tool.Call) (root.Dir, error) {
	info, err := os.Stat(call.Root)
	if errors.Is(err, fs.ErrNotExist) {
		return root.Dir(call.Root), nil
	}
	if err != nil {
		return "", tool.Errorf(tool.Refused, "cannot reach the root: %w", err).WithFix("run this as the account that runs the node")
	}
	if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != os.Geteuid() {
		return "", tool.Errorf(tool.Refused, "%s belongs to the account with uid %d", call.Root, owner).
			WithFix("run this as that account, or give your own --root")
	}
	return root.Dir(call.Root), nil
}

// findFolder returns the folder of the run that name is a prefix of, or a link to; "" if there is none.
func findFolder(dir root.Dir, name string) (found runstate.Folder, err error) {
	prefix, err := protocol.Prefix(name)
	if err != nil {
		return "", tool.Errorf(tool.Invalid, "%.80q does not name a run", name).WithFix("give four or more digits of its hash; ocx status lists them")
	}
	folders, err := runstate.All(dir)
	for _, folder := range folders {
		if !strings.HasPrefix(folder.Run(), prefix) {
			continue
		}
		if found != "" {
			return "", tool.Errorf(tool.Invalid, "more than one run starts with %s", prefix).WithFix("give more digits")
		}
		found = folder
	}
	return found, err
}

// watched reports whether a run has a watcher on this machine.
func watched(folder runstate.Folder) (bool, error) {
	handle, err := folder.LiveWatcher()
	if handle != nil {
		handle.Close()
	}
	return handle != nil, err
}

// A status is what these tools need of the server's word on a run.
type status struct {
	Run    string          `json:"run"`
	State  protocol.Phase  `json:"state"`
	Node   string          `json:"node"`
	Manual bool            `json:"manual"`
	Output protocol.Output `json:"output"`
	Log    bool            `json:"log"`
}

func askStatus(ctx context.Context, call *tool.Call, run string) (status, error) {
	server, err := call.Remote()
	if err != nil {
		return status{}, err
	}
	var answer struct {
		Runs []status `json:"runs"`
	}
	if err := server.Call(ctx, "status", map[string]string{"run": run}, &answer); err != nil {
		return status{}, err
	}
	if len(answer.Runs) != 1 || !runstate.IsHash(answer.Runs[0].Run) {
		return status{}, tool.Errorf(tool.NotFound, "the server knows no run %.80q", run).WithFix("ocx status")
	}
	return answer.Runs[0], nil
}
