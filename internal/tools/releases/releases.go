// Package releases holds the tools that build, offer, accept and take back releases: of OCX itself, and
// of the apps that a project builds.
package releases

import (
	"cmp"
	"context"

	"ocx/internal/apps"
	"ocx/internal/record"
	"ocx/internal/release"
	"ocx/internal/tool"
)

const group = "Releases"

// Tools returns the package's tools, in the order in which they are listed.
func Tools() []*tool.Tool {
	return []*tool.Tool{appTool, stageTool, importTool, acceptTool, rollbackTool, releaseTool, followTool}
}

// appOf returns the app that a call on a repository names. With no name, that is OCX.
func appOf(call *tool.Call, name string) (apps.App, error) {
	return apps.Of(record.Of(call).Repo, cmp.Or(name, release.OCX))
}

// offer stores a release, smokes it, and makes it the store's next.
func offer(ctx context.Context, call *tool.Call, store release.Store, r release.Release) error {
	if err := r.CheckMachine(); err != nil {
		return err
	}
	return call.Change("smoke release "+r.Name+" of "+r.Program+", and offer it as next in "+string(store), func() error {
		return store.Stage(ctx, r, func(folder string) error { return apps.Smoke(ctx, folder, r.Program) })
	})
}

// appFlag returns what a command needs to speak of that program.
func appFlag(program string) string {
	if program == release.OCX {
		return ""
	}
	return " --app " + program
}

// offered is the result of staging or importing.
type offered struct {
	App     string `json:"app"`
	Release string `json:"release" doc:"its name"`
	Gate    string `json:"gate"`
	Folder  string `json:"folder" doc:"where its files are"`
	Staged  bool   `json:"staged" doc:"whether it is now on offer as next"`
}

func (o offered) Show(p *tool.Page) {
	if o.Staged {
		p.Good("Staged release %s of %s.", o.Release, o.App)
	} else {
		p.Good("Built release %s of %s.", o.Release, o.App)
	}
	p.Field("gate", o.Gate)
	p.Field("folder", o.Folder)
	if o.Staged {
		p.Next("ocx accept"+appFlag(o.App), "serve it")
	}
}
