// Package repos holds the tools that look after a repository as a whole.
package repos

import (
	"context"
	"errors"
	"os"

	"ocx/internal/gitmirror"
	"ocx/internal/project"
	"ocx/internal/record"
	"ocx/internal/root"
	"ocx/internal/tool"
)

const group = "Projects"

// Project makes a project in the root.
var Project = tool.Define(tool.Spec{
	Name: "project", Group: group, Where: tool.Host, Changes: true,
	Doc: "Make a project on this machine, empty or from a git repository. It gets an admin, a node and the shipped patterns. With --update, bring in what that repository has gained since.",
}, makeProject)

type projectInput struct {
	Name   string `json:"name" doc:"the project's name"`
	From   string `json:"from,omitempty" text:"true" doc:"a git repository's path or URL; its default branch becomes trunk"`
	Depth  int    `json:"depth,omitempty" doc:"import only this many commits of each branch"`
	Update bool   `json:"update,omitempty" doc:"update the project from its upstream, whether or not it is being served; with --from, that becomes its upstream"`
	Public bool   `json:"public,omitempty" doc:"let visitors read and clone it"`
}

type projectResult struct {
	Repository      string            `json:"repository" doc:"the project's file"`
	Credentials     string            `json:"credentials,omitempty" doc:"the admin's credentials file"`
	NodeCredentials string            `json:"node_credentials,omitempty" doc:"the node's credentials file"`
	Import          *gitmirror.Report `json:"import,omitempty" doc:"what came from git"`
	Updated         bool              `json:"updated,omitempty"`
}

func (r projectResult) Show(p *tool.Page) {
	if r.Import != nil {
		r.Import.Show(p)
	}
	if r.Updated {
		return
	}
	p.Good("Made %s.", r.Repository)
	p.Field("admin", r.Credentials)
	p.Field("node", r.NodeCredentials)
	p.Next("ocx up "+tool.Quote(r.Repository), "serve it, and take its runs on this machine")
	p.Next("ocx serve "+tool.Quote(r.Repository), "only serve it")
}

func makeProject(ctx context.Context, call *tool.Call, in projectInput) (_ projectResult, err error) {
	dir, plan := root.Dir(call.Root), project.Plan{Name: in.Name, Depth: in.Depth, Public: in.Public}
	if in.From != "" {
		if plan.From, err = gitmirror.ParseSource(in.From, call.Dir); err != nil {
			return projectResult{}, err
		}
	}
	if in.Update {
		return updateProject(ctx, call, plan)
	}
	if err := plan.Check(dir); err != nil {
		return projectResult{}, err
	}
	result := projectResult{Repository: project.File(dir, in.Name)}
	err = call.Change("make "+result.Repository, func() (err error) {
		if result.Import, err = plan.Make(ctx, dir, call.Progress); err != nil {
			return err
		}
		r, err := record.Open(ctx, result.Repository)
		if err != nil {
			return err
		}
		admin, node, err := project.Ready(ctx, call, r, "http://"+project.DefaultListen)
		result.Credentials, result.NodeCredentials = admin.File, node.File
		return errors.Join(err, r.Close())
	})
	return result, err
}

func updateProject(ctx context.Context, call *tool.Call, plan project.Plan) (result projectResult, err error) {
	result = projectResult{Repository: project.File(root.Dir(call.Root), plan.Name), Updated: true}
	if plan.Depth != 0 || plan.Public {
		return result, tool.Errorf(tool.Invalid, "--depth and --public are for a new project, so they do not go with --update")
	}
	if _, err := os.Stat(result.Repository); err != nil {
		return result, tool.Errorf(tool.NotFound, "%s holds no project %.80q", call.Root, plan.Name).
			WithFix("for a project that is served elsewhere: ocx upstream --update")
	}
	r, err := record.Open(ctx, result.Repository)
	if err != nil {
		return result, err
	}
	result.Import, err = update(ctx, call, r, plan.From)
	return result, errors.Join(err, r.Close())
}
