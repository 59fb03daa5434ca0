package repos

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"ocx/internal/adopt"
	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// Adopt takes over a repository that has been served without this OCX. It may give up root, so only
// the command line offers it.
var Adopt = tool.Define(tool.Spec{
	Name: "adopt", Group: group, Where: tool.Host, Changes: true, Foreground: true,
	Doc: "Take over a site of the original OCX: its nodes, patterns and run users. No old run starts. " +
		"With --ext it also makes OCX the CGI of a plain Fossil server. Read its dry run first.",
}, adoptSite)

type adoptInput struct {
	Repository string   `json:"repository" doc:"the Fossil file that is served"`
	Ext        string   `json:"ext,omitempty" doc:"the folder that Fossil is given as --extroot"`
	Person     []string `json:"person,omitempty" doc:"a login to leave alone, although runs have acted as it"`
	RunUser    []string `json:"run_user,omitempty" doc:"a login to adopt as a run user, although it seems to be a person's"`
}

type adoptResult struct {
	Repository string `json:"repository"`
	Ext        string `json:"ext,omitempty"`
	adopt.Plan
}

func adoptSite(ctx context.Context, call *tool.Call, in adoptInput) (result adoptResult, err error) {
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(call.Dir, path)
	}
	if result.Repository, err = filepath.EvalSymlinks(absolute(in.Repository)); err != nil {
		return result, tool.Errorf(tool.NotFound, "cannot find the repository: %w", err)
	}
	owner, err := adopt.OwnerOf(result.Repository)
	if err == nil && in.Ext != "" {
		result.Ext = absolute(in.Ext)
		err = owner.Link(ctx, call, result.Repository, result.Ext)
	}
	if err == nil {
		err = owner.Become()
	}
	if err != nil {
		return result, err
	}
	repo, err := fossil.Open(result.Repository)
	if err != nil {
		return result, tool.Errorf(tool.Invalid, "%w", err)
	}
	defer repo.Close()
	if result.Plan, err = adopt.Survey(ctx, repo, adopt.Choices{People: in.Person, RunUsers: in.RunUser}); err != nil {
		return result, err
	}
	if err := result.Apply(ctx, call, repo); err != nil || in.Ext == "" {
		return result, err
	}
	return result, adopt.TakePasswords(ctx, call, repo)
}

func (r adoptResult) Show(p *tool.Page) {
	r.ShowPlan(p)
	repository := tool.Quote(r.Repository)
	p.Next("ocx -R "+repository+" patterns --install", "add the shipped patterns")
	if r.Ext == "" {
		p.Next("ocx serve "+repository, "serve it")
	} else {
		p.Next("fossil server "+repository+" --extroot "+tool.Quote(r.Ext)+" --nojail", "serve it, unless Fossil does so already")
	}
}

// ShowPlan says what holds both before and after the changes.
func (r adoptResult) ShowPlan(p *tool.Page) {
	var rows [][]string
	add := func(kind string, item adopt.Item, outcome string) {
		if item.Left != "" {
			outcome = "left: " + item.Left
		} else if item.Done && kind != "node" {
			outcome = "nothing to do"
		}
		rows = append(rows, []string{kind, item.Name, outcome})
	}
	for _, node := range r.Nodes {
		add("node", node.Item, "taken over; old clones: "+cmp.Or(short(node.Clones), "none"))
	}
	for _, item := range r.Patterns {
		add("pattern", item, "taken over")
	}
	for _, item := range r.RunUsers {
		add("run user", item, "taken over, without its password")
	}
	if len(rows) == 0 {
		p.Line("%s holds no nodes, patterns or run users to take over.", r.Repository)
	} else {
		p.Table(nil, rows)
	}
	if len(r.OpenRuns) > 0 {
		p.Note("These old runs never ended, and none is started: %s", short(r.OpenRuns))
	}
	for _, name := range r.Secrets {
		p.Next("ocx -R "+tool.Quote(r.Repository)+" secret "+tool.Quote(name)+" < FILE", "once it is adopted, enter this secret again")
	}
}

func short(hashes []string) string {
	shorts := make([]string, len(hashes))
	for i, hash := range hashes {
		shorts[i] = protocol.Short(hash)
	}
	return strings.Join(shorts, " ")
}
