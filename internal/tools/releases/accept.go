package releases

import (
	"context"
	"os"

	"ocx/internal/release"
	"ocx/internal/root"
	"ocx/internal/tool"
)

const switchesLocally = "\n\nFor OCX itself, a command that names no server works on your own root, if that holds a release. So it works while the server is down."

var acceptTool = tool.Define(tool.Spec{
	Name: "accept", Group: group, Needs: "s", Changes: true,
	Doc: "Serve the release that is on offer as next. The one that was served becomes previous. " +
		"Through ocx2-cgi-next, only a first release can be accepted." + switchesLocally,
}, accept)

var rollbackTool = tool.Define(tool.Spec{
	Name: "rollback", Group: group, Needs: "s", Changes: true,
	Doc: "Serve the previous release again. The one that was served becomes previous, so a second rollback undoes the first." + switchesLocally,
}, rollback)

type switchInput struct {
	App string `json:"app,omitempty" doc:"the app; by default OCX itself"`
}

// OnHost lets the tool look at the caller's own root, unless the call is clearly for a repository.
func (in switchInput) OnHost(repository string) bool {
	return (in.App == "" || in.App == release.OCX) && repository+os.Getenv("OCX_SERVER")+os.Getenv("OCX_CREDENTIALS") == ""
}

// switched is the result of moving current.
type switched struct {
	App      string `json:"app"`
	Current  string `json:"current"`
	Previous string `json:"previous,omitempty"`
	Store    string `json:"store" doc:"the folder that holds its releases"`
	URL      string `json:"url,omitempty" doc:"where the app is served"`
}

func accept(ctx context.Context, call *tool.Call, in switchInput) (switched, error) {
	return in.move(ctx, call, "accept", func(program string, state release.State) (string, error) {
		switch {
		case state.Next == "":
			return "", tool.Errorf(tool.Conflict, "no release of %s is on offer", program).WithFix("ocx import RUN%[1]s, or ocx stage CHECKOUT%[1]s", appFlag(program))
		case state.Next == state.Current:
			return "", tool.Errorf(tool.Conflict, "next is %s, which is served already", state.Next)
		case release.IsPreview(ctx) && state.Current != "":
			return "", tool.Errorf(tool.Refused, "%s accepts only a first release, and %s is served", release.NextCGI, state.Current).WithFix("accept it through ocx2-cgi")
		}
		return state.Next, nil
	})
}

func rollback(ctx context.Context, call *tool.Call, in switchInput) (switched, error) {
	return in.move(ctx, call, "rollback", func(program string, state release.State) (string, error) {
		if state.Previous == "" {
			return "", tool.Errorf(tool.Conflict, "%s has no previous release", program)
		}
		return state.Previous, nil
	})
}

// move makes current the release that choose picks. Name is the tool's, for a call that has to go on to the server.
func (in switchInput) move(ctx context.Context, call *tool.Call, name string, choose func(program string, state release.State) (string, error)) (result switched, err error) {
	program, store := release.OCX, release.Of(root.Dir(call.Root))
	if !call.OnHost {
		app, err := appOf(call, in.App)
		if err != nil {
			return result, err
		}
		program, store = app.Name, app.Store
	} else if call.Root == "" || !store.InUse() {
		return in.forward(ctx, call, name)
	}
	state, err := store.State()
	if err != nil {
		return result, err
	}
	to, err := choose(program, state)
	if err != nil {
		return result, err
	}
	return switchTo(ctx, call, store, program, state.Current, to)
}

func (in switchInput) forward(ctx context.Context, call *tool.Call, name string) (result switched, err error) {
	server, err := call.Remote()
	if err == nil {
		err = server.Call(ctx, name, in, &result)
	}
	if err != nil {
		return result, err
	}
	// The server has made the change or, in a dry run, would have.
	return result, call.Change("have the server serve release "+result.Current, func() error { return nil })
}

func switchTo(ctx context.Context, call *tool.Call, store release.Store, program, from, to string) (switched, error) {
	result := switched{App: program, Current: to, Previous: from, Store: string(store), URL: appURL(call, program)}
	return result, call.Change("serve release "+to+" of "+program+" from "+string(store), func() error { return store.Switch(ctx, program, from, to) })
}

func (r switched) Show(p *tool.Page) {
	p.Good("Release %s of %s is current.", r.Current, r.App)
	p.Field("in", r.Store)
	if r.URL != "" {
		p.Link(r.URL)
	}
	if r.Previous != "" {
		p.Next("ocx rollback"+appFlag(r.App), "go back to "+r.Previous)
	}
}
