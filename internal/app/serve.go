package app

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"

	"ocx/internal/client"
	"ocx/internal/fossil"
	"ocx/internal/project"
	"ocx/internal/record"
	"ocx/internal/root"
	"ocx/internal/server"
	"ocx/internal/tool"
)

var serveTool = tool.Define(tool.Spec{
	Name: "serve", Group: group, Where: tool.Host, Changes: true, Foreground: true,
	Doc: "Serve a project, and run nothing here. It answers Fossil's pages and sync, the tools, and nodes.",
}, serve)

type serveInput struct {
	Repository string `json:"repository,omitempty" arg:"optional" doc:"a Fossil file, or the name of a project in the root; by default, the root's only project"`
	Listen     string `json:"listen,omitempty" doc:"HOST:PORT; by default 127.0.0.1:8629"`
}

// served is what `serve` and `up` say once they are ready.
type served struct {
	URL         string `json:"url"`
	Repository  string `json:"repository" doc:"the project's file"`
	Login       string `json:"login,omitempty" doc:"the admin whose password this root holds"`
	Credentials string `json:"credentials,omitempty" doc:"the admin's credentials file"`
	SignIn      string `json:"sign_in,omitempty" doc:"a link that signs one browser in as the admin, within an hour"`
	Node        string `json:"node,omitempty" doc:"the login of the node that was made with the project"`
	Visitors    string `json:"visitors,omitempty" doc:"the letters of anyone who is not signed in"`

	nodeFile string
}

func (s served) Show(p *tool.Page) {
	p.Good("OCX is up at %s", s.URL)
	p.Field("project", s.Repository)
	if s.SignIn != "" {
		p.Field("sign in", s.SignIn)
	}
	if s.Visitors != "" {
		p.Note("This project is not private: anyone who can reach it holds the letters %s.", s.Visitors)
	}
}

func serve(ctx context.Context, call *tool.Call, in serveInput) (served, error) {
	file, err := findRepository(call, in.Repository)
	if err != nil {
		return served{}, err
	}
	return served{}, call.Change("serve "+file, func() error {
		s, err := openSite(ctx, file, cmp.Or(in.Listen, project.DefaultListen))
		if err != nil {
			return err
		}
		defer s.close()
		if project.Known(root.Dir(call.Root), s.record.Repo) {
			if err := s.ready(ctx, call); err != nil {
				return err
			}
		}
		call.Ready(s.served)
		return s.serve(ctx, call)
	})
}

func findRepository(call *tool.Call, name string) (string, error) {
	dir := root.Dir(call.Root)
	if name != "" {
		for _, file := range []string{absolute(call, name), project.File(dir, name)} {
			if info, err := os.Stat(file); err == nil && !info.IsDir() {
				return file, nil
			}
		}
		return "", tool.Errorf(tool.NotFound, "%s is no file, and no project in %s", name, dir).WithFix("ocx project NAME")
	}
	files := projectsIn(dir)
	switch len(files) {
	case 0:
		return "", tool.Errorf(tool.NotFound, "%s holds no project", dir).WithFix("ocx project NAME")
	case 1:
		return files[0], nil
	}
	return "", tool.Errorf(tool.Invalid, "name one of %s", strings.Join(files, ", "))
}

func projectsIn(dir root.Dir) (files []string) {
	entries, _ := os.ReadDir(dir.Repos()) // No folder, no projects.
	for _, e := range entries {
		if filepath.Ext(e.Name()) == ".fossil" {
			files = append(files, filepath.Join(dir.Repos(), e.Name()))
		}
	}
	return files
}

func absolute(call *tool.Call, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(call.Dir, path)
}

// A site is a record and the socket on which it is about to be served.
type site struct {
	served
	record   *record.Record
	listener net.Listener
}

func openSite(ctx context.Context, file, listen string) (*site, error) {
	if err := fossil.CheckVersion(ctx); err != nil {
		return nil, tool.Errorf(tool.Setup, "%w", err)
	}
	l, err := net.Listen("tcp", listen)
	if err != nil {
		return nil, tool.Errorf(tool.Setup, "%w; if OCX is not up already, choose another address with --listen HOST:PORT", err)
	}
	r, err := record.Open(ctx, file)
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	address := *l.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	s := &site{served{URL: "http://" + address.String(), Repository: r.Repo.Path}, r, l}
	if nobody, err := r.Repo.User(ctx, "nobody"); err == nil {
		s.Visitors = string(nobody.Letters)
	}
	return s, nil
}

// ready gives the project its logins and patterns, and makes its admin this root's default login.
func (s *site) ready(ctx context.Context, call *tool.Call) error {
	admin, node, err := project.Ready(ctx, call, s.record, s.URL)
	if err != nil {
		return err
	}
	s.Login, s.Credentials, s.Node, s.nodeFile = admin.Name, admin.File, node.Name, node.File
	credentials, err := client.ReadCredentials(admin.File)
	if err != nil {
		return err
	}
	s.SignIn, err = server.SignInLink(ctx, s.record, s.URL, admin.Name)
	return errors.Join(err, credentials.Save(root.Dir(call.Root).Login()))
}

func (s *site) serve(ctx context.Context, call *tool.Call) error {
	return server.New(s.record, call.Tools, logger()).Serve(ctx, s.listener)
}

func (s *site) close() {
	s.listener.Close()
	s.record.Close()
}
