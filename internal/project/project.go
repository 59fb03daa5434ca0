// Package project makes a repository ready to serve: the file, its first logins and its patterns.
//
// A project that OCX makes is private, and lies in the root. One that existed before stays where it
// is and keeps its users and their letters; it only gains two logins and the shipped patterns.
package project

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"ocx/internal/fossil"
	"ocx/internal/gitmirror"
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
	From   gitmirror.Source // zero for an empty project
	Depth  int              // how many commits of each branch to import; 0 for all
	Public bool             // visitors may read and clone
}

// Check says what would keep the project from being made in a root.
func (p Plan) Check(dir root.Dir) error {
	if !protocol.IsName(p.Name) {
		return tool.Errorf(tool.Invalid, "%q cannot name a project: %s", p.Name, protocol.NameRule)
	}
	if _, err := os.Lstat(File(dir, p.Name)); err == nil {
		return tool.Errorf(tool.Conflict, "the project %s exists", p.Name).WithFix("ocx up %s", tool.Quote(File(dir, p.Name)))
	}
	if info, err := os.Stat(p.From.Location); p.From.Local() && (err != nil || !info.IsDir()) {
		return tool.Errorf(tool.Invalid, "%s is no git repository on this machine; for one elsewhere, give its URL", p.From)
	}
	if p.Depth < 0 || p.Depth > 0 && p.From.Location == "" {
		return tool.Errorf(tool.Invalid, "--depth is the number of commits to import from each branch of a git repository")
	}
	if _, err := os.Stat(filepath.Join(record.Folder(File(dir, p.Name)), record.VaultFile)); err == nil {
		return tool.Errorf(tool.Conflict, "%s holds the vault of an earlier project; move it away", record.Folder(File(dir, p.Name)))
	}
	return nil
}

// Make makes the project's file. It is there whole or not at all. The report is nil unless it was imported.
func (p Plan) Make(ctx context.Context, dir root.Dir, progress gitmirror.Progress) (*gitmirror.Report, error) {
	if err := errors.Join(fossil.CheckVersion(ctx), dir.Make()); err != nil {
		return nil, tool.Errorf(tool.Setup, "%w", err)
	}
	scratch, remove, err := scratchIn(dir.Repos())
	if err != nil {
		return nil, err
	}
	defer remove()
	draft, file := filepath.Join(scratch, "draft.fossil"), File(dir, p.Name)
	var report *gitmirror.Report
	if p.From.Location == "" {
		err = fossil.Init(ctx, draft, firstAdmin)
	} else {
		report = new(gitmirror.Report)
		*report, err = gitmirror.Import(ctx, p.From, p.Depth, draft, firstAdmin, progress)
	}
	if err != nil {
		return nil, err
	}
	// An import takes long enough for someone else to take the name.
	if err := cmp.Or(p.configure(ctx, dir, draft), p.Check(dir)); err != nil {
		return nil, err
	}
	// The folder goes first: without its repository, it is only a leftover of a failed attempt.
	if err := os.RemoveAll(record.Folder(file)); err != nil {
		return nil, err
	}
	if report == nil {
		return nil, os.Link(draft, file)
	}
	if err := os.Rename(record.Folder(draft), record.Folder(file)); err != nil {
		return nil, err
	}
	if err := os.Link(draft, file); err != nil {
		return nil, err
	}
	return report, p.keepLogin(context.WithoutCancel(ctx), file)
}

// keepLogin puts the login from upstream's URL in the project's vault.
func (p Plan) keepLogin(ctx context.Context, file string) error {
	r, err := record.Open(ctx, file)
	if err != nil {
		return err
	}
	return errors.Join(gitmirror.Remember(ctx, r, p.From), r.Close())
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
		repo.SetConfig(ctx, map[string]string{"project-name": p.Name}),
		dress(ctx, repo),
		repo.EnableSearch(ctx),
		adminRole.adopt(ctx, dir, repo, firstAdmin),
	)
}
