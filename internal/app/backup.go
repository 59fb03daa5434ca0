package app

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"ocx/internal/backup"
	"ocx/internal/project"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/root"
	"ocx/internal/tool"
)

var backupTool = tool.Define(tool.Spec{
	Name: "backup", Group: "Repositories", Where: tool.Host, Changes: true,
	Doc: "Write a project to one file, while it is served. Unlike a clone, the file holds who sent what, the users and the secrets, so keep it as you keep those.",
}, backUp)

type backupInput struct {
	File    string `json:"file,omitempty" arg:"optional" doc:"a new file, or a folder for one; by default NAME-TIME.ocx-backup here"`
	Project string `json:"project,omitempty" doc:"a Fossil file, or the name of a project in the root; by default the one that ocx up serves, or the root's only one"`
}

type backupResult struct {
	File       string `json:"file"`
	Repository string `json:"repository"`
	Size       int64  `json:"size" doc:"in bytes"`
}

func backUp(ctx context.Context, call *tool.Call, in backupInput) (result backupResult, err error) {
	dir := root.Dir(call.Root)
	h, err := loadHome(dir)
	if err != nil {
		return result, err
	}
	if result.Repository, err = findRepository(call, cmp.Or(in.Project, h.Repository)); err != nil {
		return result, err
	}
	r, err := record.Open(ctx, result.Repository)
	if err != nil {
		return result, err
	}
	defer r.Close()
	result.File = absolute(call, in.File)
	if info, err := os.Stat(result.File); err == nil && info.IsDir() {
		result.File = filepath.Join(result.File, r.Name()+time.Now().UTC().Format("-20060102-150405")+".ocx-backup")
	} else if strings.HasSuffix(in.File, "/") {
		return result, tool.Errorf(tool.NotFound, "there is no folder %s", result.File).WithFix("mkdir -p %s", tool.Quote(result.File))
	}
	if _, err := os.Lstat(result.File); err == nil {
		return result, tool.Errorf(tool.Conflict, "%s exists, and a backup overwrites nothing", result.File).WithFix("give another name, or a folder")
	}
	if _, err := os.Stat(filepath.Dir(result.File)); err != nil {
		return result, tool.Errorf(tool.NotFound, "%w", err).WithFix("mkdir -p %s", tool.Quote(filepath.Dir(result.File)))
	}
	err = call.Change("write "+result.File, func() error {
		if err := backup.Write(ctx, r, dir, result.File); err != nil {
			return err
		}
		info, err := os.Stat(result.File)
		if err == nil {
			result.Size = info.Size()
		}
		return err
	})
	return result, err
}

func (r backupResult) Show(p *tool.Page) {
	p.Good("Backed %s up to %s (%s).", r.Repository, r.File, protocol.Roughly(r.Size))
	p.Note("It holds the project's secrets and logins, and is not encrypted.")
}

var restoreTool = tool.Define(tool.Spec{
	Name: "restore", Group: "Repositories", Where: tool.Host, Changes: true,
	Doc: "Make a project of a backup. It overwrites nothing. Nodes then tell the server what became of the runs that were open, and start none again.",
}, restore)

type restoreInput struct {
	File string `json:"file" doc:"what ocx backup wrote"`
	As   string `json:"as,omitempty" doc:"a name in the root, or a path that ends in .fossil; by default the name that it had"`
}

type restoreResult struct {
	backup.Manifest
	Repository string `json:"repository"`
}

func restore(ctx context.Context, call *tool.Call, in restoreInput) (restoreResult, error) {
	from, err := backup.Open(absolute(call, in.File))
	if err != nil {
		return restoreResult{}, err
	}
	defer from.Close()
	dir, name := root.Dir(call.Root), cmp.Or(in.As, from.Name)
	result := restoreResult{from.Manifest, project.File(dir, name)}
	if filepath.Ext(in.As) == ".fossil" {
		result.Repository = absolute(call, in.As)
	} else if !protocol.IsName(name) {
		return result, tool.Errorf(tool.Invalid, "%.80q cannot name a project: %s", name, protocol.NameRule).WithFix("give --as NAME")
	}
	if err := backup.Vacant(result.Repository); err != nil {
		return result, err
	}
	return result, call.Change("make "+result.Repository, func() error {
		if err := dir.Make(); err != nil {
			return err
		}
		return from.Restore(ctx, dir, result.Repository)
	})
}

func (r restoreResult) Show(p *tool.Page) {
	p.Good("Restored %s, as it was at %s.", r.Repository, r.Taken.Format(time.RFC3339))
	p.Note("Serve it at the address that it had, and its nodes come back by themselves.")
	p.Next("ocx up "+tool.Quote(r.Repository), "serve it")
	p.Next("ocx health", "then see which runs wait for a machine that has not come back, and how to move them")
}
