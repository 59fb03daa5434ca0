// Package repos holds the tools that look after a repository as a whole.
package repos

import (
	"context"
	"errors"
	"path/filepath"

	"ocx/internal/project"
	"ocx/internal/record"
	"ocx/internal/root"
	"ocx/internal/tool"
)

const group = "Projects"

// Project makes a project in the root.
var Project = tool.Define(tool.Spec{
	Name: "project", Group: group, Where: tool.Host, Changes: true,
	Doc: "Make a project on this machine, empty or from a git repository. It gets an admin, a node and the shipped patterns.",
}, makeProject)

type projectInput struct {
	Name   string `json:"name" doc:"the project's name"`
	From   string `json:"from,omitempty" doc:"a git repository on this machine, whose default branch becomes trunk"`
	Public bool   `json:"public,omitempty" doc:"let visitors read and clone it"`
}

type projectResult struct {
	Repository      string `json:"repository" doc:"the project's file"`
	Credentials     string `json:"credentials,omitempty" doc:"the admin's credentials file"`
	NodeCredentials string `json:"node_credentials,omitempty" doc:"the node's credentials file"`
}

func (r projectResult) Show(p *tool.Page) {
	p.Good("Made %s.", r.Repository)
	p.Field("admin", r.Credentials)
	p.Field("node", r.NodeCredentials)
	p.Next("ocx up "+tool.Quote(r.Repository), "serve it, and take its runs on this machine")
	p.Next("ocx serve "+tool.Quote(r.Repository), "only serve it")
}

func makeProject(ctx context.Context, call *tool.Call, in projectInput) (projectResult, error) {
	dir, plan := root.Dir(call.Root), project.Plan(in)
	if plan.From != "" && !filepath.IsAbs(plan.From) {
		plan.From = filepath.Join(call.Dir, plan.From)
	}
	if err := plan.Check(dir); err != nil {
		return projectResult{}, err
	}
	result := projectResult{Repository: project.File(dir, in.Name)}
	err := call.Change("make "+result.Repository, func() error {
		if err := plan.Make(ctx, dir); err != nil {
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
