package host

import (
	"context"
	"net"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox"
	"ocx/internal/terminal"
	"ocx/internal/tool"
	"ocx/internal/watcher"
	"ocx/internal/workspace"
)

// Shell opens a shell beside a run.
var Shell = tool.Define(tool.Spec{
	Name: "shell", Group: group, Where: tool.Host, Changes: true, Foreground: true,
	Doc: "Open a shell in the sandbox of a run on this machine. If the run is paused or over, the shell gets " +
		"its kept workspace, in a sandbox with no network and no secrets.",
}, shell)

func shell(ctx context.Context, call *tool.Call, in visitInput) (result visitResult, err error) {
	dir, folder, err := findVisit(call, in.Run)
	if err != nil {
		return result, err
	}
	result.Run = folder.Run()
	err = call.Change("open a shell beside run "+protocol.Short(folder.Run()), func() error {
		conn, err := reach(ctx, call, folder)
		switch {
		case err != nil:
		case conn == nil:
			result.Ended, err = keptShell(ctx, call, dir, folder)
		default:
			result.Ended, err = join(ctx, call, conn, watcher.WantShell)
		}
		return err
	})
	return result, err
}

// keptShell plays the watcher's part too, for a run that has none.
func keptShell(ctx context.Context, call *tool.Call, dir root.Dir, folder runstate.Folder) (ended string, err error) {
	record, err := folder.Workspace().Load()
	if err != nil {
		return "", err
	}
	if record.Path == "" {
		return "", tool.Errorf(tool.NotFound, "run %s is not running, and has no workspace left", protocol.Short(folder.Run())).WithFix("ocx workspaces")
	}
	spec, command, err := workspace.KeptView(dir, record)
	if err != nil {
		return "", err
	}
	spec.Scratch = folder.Scratch()
	box, err := sandbox.Open(ctx, spec)
	if err != nil {
		return "", err
	}
	defer box.Close(0)

	unused, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		awaitUse(unused, folder)
	}()
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		viewer, err := terminal.Accept(far)
		if err != nil {
			return // the other end says why
		}
		why, err := watcher.Shell(unused, viewer, box, command, protocol.Limits{}, nil)
		if err != nil {
			why = err.Error()
		}
		viewer.End(terminal.End{Why: why, Refused: err != nil})
	}()
	return join(ctx, call, near, watcher.WantShell)
}

// awaitUse returns when a watcher takes up the workspace again, it is removed, or ctx ends.
func awaitUse(ctx context.Context, folder runstate.Folder) {
	for retry.Sleep(ctx, lookEvery) == nil {
		if live, _ := watched(folder); live || !folder.Workspace().Exists() { // what cannot be seen is no reason to end
			return
		}
	}
}
