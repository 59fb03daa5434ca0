// Package project makes a repository ready to serve: the file, its first logins and its patterns.
//
// A project that OCX makes is private, and lies in the root. One that existed before stays where it
// is and keeps its users and their letters; it only gains two logins and the shipped patterns.
package project

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// firstAdmin is the setup user of a project that OCX makes.
const firstAdmin = "admin"

// File returns where the project of that name lies in a root.
func File(dir root.Dir, name string) string { return filepath.Join(dir.Repos(), name+".fossil") }

// Plan says what project to make.
type Plan struct {
	Name   string
	From   string // a git repository on this machine, or "" for an empty project
	Public bool   // visitors may read and clone
}

// Check says what would keep the project from being made in a root.
func (p Plan) Check(dir root.Dir) error {
	if !protocol.IsName(p.Name) {
		return tool.Errorf(tool.Invalid, "%q cannot name a project: %s", p.Name, protocol.NameRule)
	}
	if _, err := os.Lstat(File(dir, p.Name)); err == nil {
		return tool.Errorf(tool.Conflict, "the project %s exists", p.Name).WithFix("ocx up %s", tool.Quote(File(dir, p.Name)))
	}
	if info, err := os.Stat(p.From); p.From != "" && (err != nil || !info.IsDir()) {
		return tool.Errorf(tool.Invalid, "%s is no git repository on this machine; for one elsewhere, git clone it first", p.From)
	}
	return nil
}

// Make makes the project's file. It is there whole or not at all.
func (p Plan) Make(ctx context.Context, dir root.Dir) error {
	if err := errors.Join(fossil.CheckVersion(ctx), dir.Make()); err != nil {
		return tool.Errorf(tool.Setup, "%w", err)
	}
	scratch, err := os.MkdirTemp(dir.Repos(), ".making-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	draft, file := filepath.Join(scratch, "draft.fossil"), File(dir, p.Name)
	if p.From == "" {
		err = fossil.Init(ctx, draft, firstAdmin)
	} else if err = fossil.ImportGit(ctx, p.From, draft, firstAdmin, filepath.Join(record.Folder(draft), "git")); err != nil {
		err = tool.Errorf(tool.Invalid, "cannot import %s: %w", p.From, err)
	}
	if err != nil {
		return err
	}
	if err := p.configure(ctx, dir, draft); err != nil {
		return err
	}
	// The folder goes first: without its repository, it is only a leftover of a failed attempt.
	if p.From != "" {
		if _, err := os.Stat(filepath.Join(record.Folder(file), "vault.db")); err == nil {
			return tool.Errorf(tool.Conflict, "%s holds the vault of an earlier project; move it away", record.Folder(file))
		}
		if err := errors.Join(os.RemoveAll(record.Folder(file)), os.Rename(record.Folder(draft), record.Folder(file))); err != nil {
			return err
		}
	}
	return os.Link(draft, file)
}

func (p Plan) configure(ctx context.Context, dir root.Dir, file string) (err error) {
	repo, err := fossil.Open(file)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, repo.Close()) }()
	visitors := ""
	if p.Public {
		visitors = "ghjorz2"
	}
	return errors.Join(
		repo.SetLetters(ctx, "nobody", visitors),
		repo.SetLetters(ctx, "anonymous", ""),
		repo.SetConfig(ctx, map[string]string{"project-name": p.Name, "index-page": "/forum"}),
		repo.EnableSearch(ctx),
		adminRole.adopt(ctx, dir, repo, firstAdmin),
	)
}
