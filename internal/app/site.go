package app

import (
	"context"
	"errors"
	"strings"
	"time"

	"ocx/internal/client"
	"ocx/internal/fossil"
	"ocx/internal/project"
	"ocx/internal/record"
	"ocx/internal/release"
	"ocx/internal/root"
	"ocx/internal/server"
	"ocx/internal/tool"
)

// A site is a record that is about to be served.
type site struct {
	served
	record *record.Record
	socket *socket
	local  string // its URL for this machine's own logins
}

// open puts a repository on the socket, under a name or, with none, at its top.
func (s *socket) open(ctx context.Context, call *tool.Call, name, file string) (*site, error) {
	if err := fossil.CheckVersion(ctx); err != nil {
		return nil, tool.Errorf(tool.Setup, "%w", err)
	}
	r, err := record.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	if err := release.NoteRoot(record.Folder(r.Repo.Path), root.Dir(call.Root)); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	log, below := logger(), strings.TrimSuffix("/"+name, "/")
	if name != "" {
		log = log.With("project", name)
	}
	s.front.Projects[name] = server.New(r, call.Tools, log)
	public, local := s.urls()
	opened := &site{served{URL: public + below, Repository: r.Repo.Path, Warning: s.warning()}, r, s, local + below}
	if nobody, err := r.Repo.User(ctx, "nobody"); err == nil {
		opened.Visitors = string(nobody.Letters)
	}
	return opened, nil
}

// ready gives the project its logins and patterns.
func (s *site) ready(ctx context.Context, call *tool.Call) error {
	admin, node, err := project.Ready(ctx, call, s.record, s.local)
	if err != nil {
		return err
	}
	s.Login, s.Credentials, s.Node = admin.Name, admin.File, node.Name
	s.SignIn, err = s.record.SignInLink(ctx, s.URL, admin.Name, time.Now().Add(time.Hour))
	return err
}

// setDefaultLogin makes the admin of one of the sites the root's default login: the same one as before,
// or else the first.
func setDefaultLogin(dir root.Dir, sites ...*site) error {
	before, _ := client.ReadCredentials(dir.Login()) // There may have been none.
	var chosen client.Credentials
	for _, s := range sites {
		if s.Credentials == "" {
			continue
		}
		admin, err := client.ReadCredentials(s.Credentials)
		if err != nil {
			return err
		}
		if chosen.Login == "" || admin.Password == before.Password {
			chosen = admin
		}
	}
	if chosen.Login == "" {
		return nil
	}
	return chosen.Save(dir.Login())
}
