package app

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"ocx/internal/gitmirror"
	"ocx/internal/handover"
	"ocx/internal/project"
	"ocx/internal/root"
	"ocx/internal/tool"
)

var serveTool = tool.Define(tool.Spec{
	Name: "serve", Group: group, Where: tool.Host, Changes: true, Foreground: true,
	Doc: "Serve one project or several, and run nothing here. It answers Fossil's pages and sync, the tools, and nodes.",
}, asCurrentRelease("serve", serve))

type serveInput struct {
	Repositories []string `json:"repositories,omitempty" arg:"optional" doc:"Fossil files, or names of projects in the root; by default, all of those. Of several, each is served under /NAME"`
	Listen       string   `json:"listen,omitempty" doc:"HOST:PORT; by default 127.0.0.1:8629"`
	reach
	upgrades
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
	Warning     string `json:"warning,omitempty" doc:"what is unsafe about how it is served"`

	Import *gitmirror.Report `json:"import,omitempty" doc:"what came from git, if the project has just been made"`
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
	if s.Warning != "" {
		p.Bad("%s", s.Warning)
	}
}

type serveResult struct {
	served
	Projects []served `json:"projects" doc:"each project; the other fields are the first's"`
}

func (r serveResult) Show(p *tool.Page) {
	for i, s := range r.Projects {
		if i < len(r.Projects)-1 {
			s.Warning = "" // It is the same for all.
		}
		s.Show(p)
	}
}

func serve(ctx context.Context, call *tool.Call, in serveInput, process *handover.Process) (result serveResult, err error) {
	files, err := nameRepositories(call, in.Repositories)
	if err != nil {
		return result, err
	}
	socket, err := in.check(call)
	if err != nil {
		return result, err
	}
	if call.DryRun {
		for _, file := range files {
			if err := rehearse(ctx, file); err != nil {
				return result, err
			}
		}
	}
	return serveResult{}, call.Change("serve "+strings.Join(slices.Sorted(maps.Values(files)), ", "), func() error {
		if err := socket.listen(process, cmp.Or(in.Listen, project.DefaultListen)); err != nil {
			return err
		}
		defer socket.listener.Close()
		var sites []*site
		for _, name := range slices.Sorted(maps.Keys(files)) {
			s, err := socket.open(ctx, call, name, files[name])
			if err != nil {
				return err
			}
			defer s.record.Close()
			if project.Known(root.Dir(call.Root), s.record.Repo) {
				if err := s.ready(ctx, call); err != nil {
					return err
				}
			}
			sites, result.Projects = append(sites, s), append(result.Projects, s.served)
		}
		if err := setDefaultLogin(root.Dir(call.Root), sites...); err != nil {
			return err
		}
		result.served = result.Projects[0]
		announce(call, process, result)
		return socket.serve(ctx)
	})
}
