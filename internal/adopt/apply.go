package adopt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"ocx/internal/fossil"
	"ocx/internal/project"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Apply makes the plan's changes or, in a dry run, lists them.
func (p Plan) Apply(ctx context.Context, call *tool.Call, repo *fossil.Repo) (err error) {
	var r *record.Record // nil in a dry run, since opening it makes the vault
	open := func() (err error) {
		r, err = record.Open(ctx, repo.Path)
		return err
	}
	if _, statErr := os.Stat(record.Folder(repo.Path)); errors.Is(statErr, fs.ErrNotExist) {
		err = call.Change("make "+record.Folder(repo.Path)+", for which all that the repository holds is history", open)
	} else if !call.DryRun {
		err = open()
	}
	if r != nil {
		defer r.Close()
	}
	change := func(due bool, what string, do func() error) {
		if due && err == nil {
			err = call.Change(what, do)
		}
	}
	for _, node := range p.Nodes {
		// Codes come first: a run is refused until its node holds N, and bound to its clone once it is not.
		for _, code := range node.Clones {
			change(node.Left == "", fmt.Sprintf("lead runs for the clone %s to %s", protocol.Short(code), node.Name), func() error {
				return r.Vault.AdoptClone(ctx, node.Name, code)
			})
		}
		change(node.due(), "give "+node.Name+" the letter N", func() error { return giveN(ctx, repo, node.Name) })
	}
	for _, user := range p.RunUsers {
		change(user.due(), "make "+user.Name+" a process user, and end its password", func() error { return r.AdoptLogin(ctx, user.Name) })
	}
	for _, pattern := range p.Patterns {
		change(pattern.due(), "save "+pattern.Name+" again as "+pattern.last.Sender, func() error { return save(ctx, r, pattern.last) })
	}
	return err
}

func giveN(ctx context.Context, repo *fossil.Repo, login string) error {
	user, err := repo.User(ctx, login)
	if err != nil {
		return err
	}
	return repo.SetLetters(ctx, login, user.Own+"N")
}

// save writes the text that was surveyed, whatever has become of the page since.
func save(ctx context.Context, r *record.Record, p page) error {
	admin, err := project.SenderOf(ctx, r, p.Sender)
	if err != nil {
		return err
	}
	version, err := r.NewVersion(ctx, admin, p.Page, p.Text)
	if err != nil {
		return err
	}
	parcel, err := r.Check(ctx, admin, version)
	if err != nil {
		return err
	}
	return r.Push(ctx, admin, parcel)
}
