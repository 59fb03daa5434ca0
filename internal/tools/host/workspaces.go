package host

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
	"ocx/internal/watcher"
	"ocx/internal/workspace"
)

// Workspaces lists and removes kept workspaces.
var Workspaces = tool.Define(tool.Spec{
	Name: "workspaces", Group: group, Where: tool.Host, Changes: true,
	Doc: "List the workspaces on this machine, with why each is kept, or remove some. That of an open run is never removed.",
}, workspaces)

type workspacesInput struct {
	Runs   []string `json:"runs,omitempty" arg:"optional" doc:"only these runs; or all; or saved, for those that hold no unsaved work now"`
	Remove bool     `json:"remove,omitempty" doc:"remove them, with any unsaved work"`
}

type workspacesResult struct {
	Workspaces []keptWorkspace `json:"workspaces" doc:"those that are kept"`
	Removed    []keptWorkspace `json:"removed,omitempty"`
}

type keptWorkspace struct {
	Run  string `json:"run"`
	Path string `json:"path"`
	Size int64  `json:"size" doc:"the bytes that it takes on disk, which count toward kept_workspaces"`
	Why  string `json:"why" doc:"why it was kept"`
	Open bool   `json:"open" doc:"whether its run may still need it"`
}

func workspaces(ctx context.Context, call *tool.Call, in workspacesInput) (workspacesResult, error) {
	result := workspacesResult{Workspaces: []keptWorkspace{}}
	dir, err := ownRoot(call)
	if err != nil {
		return result, err
	}
	if in.Remove && len(in.Runs) == 0 {
		return result, tool.Errorf(tool.Invalid, "say which workspaces to remove: some runs, saved or all").WithFix("ocx workspaces --remove saved")
	}
	if in.Remove && !call.DryRun && dir.Exhausted() {
		dir.Reserve().Spend(ctx) // Some file systems need room even to rename a folder.
	}
	folders, err := choose(ctx, dir, in)
	if err != nil {
		return result, err
	}
	for _, folder := range folders {
		record, err := folder.Workspace().Load()
		if err != nil {
			return result, err
		}
		if record.Path == "" {
			continue
		}
		item := keptWorkspace{folder.Run(), record.Path, workspace.Size(folder, record), cmp.Or(record.Kept, "its run is open"), record.Kept == ""}
		if slices.Equal(in.Runs, []string{"saved"}) && (item.Open || unsaved(ctx, dir, folder, record) != nil) {
			continue
		}
		if in.Remove && !item.Open {
			if err = workspace.Removable(dir, folder, record); err == nil {
				if err := call.Change("remove "+record.Path, func() error { return workspace.Remove(ctx, dir, folder, record) }); err != nil {
					return result, err
				}
				runstate.RingBell(dir) // a daemon that was over its cap can take runs again
				result.Removed = append(result.Removed, item)
				continue
			}
			item.Why = err.Error()
		}
		result.Workspaces = append(result.Workspaces, item)
	}
	return result, nil
}

// choose returns the folders of the runs asked for. It refuses before anything has been removed.
func choose(ctx context.Context, dir root.Dir, in workspacesInput) (folders []runstate.Folder, err error) {
	if len(in.Runs) == 0 || len(in.Runs) == 1 && (in.Runs[0] == "all" || in.Runs[0] == "saved") {
		return runstate.All(dir)
	}
	for _, name := range in.Runs {
		folder, err := findFolder(dir, name)
		if err != nil {
			return nil, err
		}
		if folder == "" || !folder.Workspace().Exists() {
			return nil, tool.Errorf(tool.NotFound, "run %.64s has no workspace on this machine", name).WithFix("ocx workspaces")
		}
		if in.Remove {
			awaitEnd(ctx, folder)
		}
		record, err := folder.Workspace().Load()
		if err != nil {
			return nil, err
		}
		if short := protocol.Short(folder.Run()); in.Remove && record.Open() {
			return nil, tool.Errorf(tool.Conflict, "run %s is open, as far as this machine's daemon has heard", short).WithFix("ocx stop %s", short)
		}
		folders = append(folders, folder)
	}
	return slices.Compact(slices.Sorted(slices.Values(folders))), nil
}

// How long a removal waits for a stop to reach the node, and then for the watcher to finish with the workspace.
const (
	stopPatience = time.Second
	endPatience  = time.Minute
)

// awaitEnd waits for a run that has just been stopped to let go of its workspace.
func awaitEnd(ctx context.Context, folder runstate.Folder) {
	for began := time.Now(); ; {
		record, _ := folder.Workspace().Load() // The caller reads it again.
		patience := stopPatience
		if ending(folder) {
			patience = endPatience
		}
		if !record.Open() || time.Since(began) > patience || retry.Sleep(ctx, 50*time.Millisecond) != nil {
			return
		}
	}
}

// ending reports whether a run's watcher is stopping it, or is tidying up after it. What cannot be read says no.
func ending(folder runstate.Folder) bool {
	live, _ := watched(folder)
	assignment, _ := folder.Assignment().Load()
	mark, _ := folder.Ending().Load()
	return live && (assignment.Tidy || mark.Attempt == assignment.Attempt && mark.Ended.Outcome == protocol.Stopped)
}

// unsaved looks at a workspace again, as its watcher did. Any doubt is an error.
func unsaved(ctx context.Context, dir root.Dir, folder runstate.Folder, record runstate.Workspace) (err error) {
	site := workspace.Site{Root: dir, Folder: folder, Log: slog.Default()}
	if site.Assignment, err = folder.Assignment().Load(); err != nil {
		return err
	}
	if site.Client, err = watcher.Connect(site.Server, site.Credentials); err != nil {
		return err
	}
	// A watcher waits for a server that is away, but a person should not have to.
	if record.Clone != "" {
		if _, err := site.Client.Missing(ctx, nil); err != nil {
			return err
		}
	}
	return site.Unsaved(ctx, record)
}

func (r workspacesResult) Show(page *tool.Page) {
	for _, w := range r.Removed {
		page.Good("Removed %s (%s).", w.Path, protocol.Roughly(w.Size))
	}
	var rows [][]string
	for _, w := range r.Workspaces {
		rows = append(rows, []string{protocol.Short(w.Run), protocol.Roughly(w.Size), w.Path, w.Why})
	}
	if len(rows) > 0 {
		page.Table([]string{"Run", "Size", "Path", "Kept because"}, rows)
		page.Next("ocx workspaces --remove RUN", "remove one")
	} else if len(r.Removed) == 0 {
		page.Line("There are no such workspaces on this machine.")
	}
}
