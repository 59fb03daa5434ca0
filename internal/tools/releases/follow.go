package releases

import (
	"context"
	"encoding/base64"
	"slices"

	"ocx/internal/client"
	"ocx/internal/release"
	"ocx/internal/root"
	"ocx/internal/tool"
)

var followTool = tool.Define(tool.Spec{
	Name: "follow", Group: group, Where: tool.Host, Changes: true,
	Doc: "Make the server's current release of OCX the current one of this root. Each hash is checked, " +
		"a release for another architecture is refused, and the one that was current becomes previous.",
}, follow)

type followInput struct {
	Server string `json:"server" doc:"the project's URL"`
}

type followResult struct {
	switched
	Moved bool `json:"moved" doc:"false if that release was current already"`
}

func follow(ctx context.Context, call *tool.Call, in followInput) (result followResult, err error) {
	server, err := signIn(call, in.Server)
	if err != nil {
		return result, err
	}
	var served releaseResult
	if err := server.Call(ctx, releaseTool.Name, nil, &served); err != nil {
		return result, err
	}
	if served.Current == nil {
		return result, tool.Errorf(tool.NotFound, "%s has accepted no release of OCX", server.URL())
	}
	name, store := served.Current.Name, release.Of(root.Dir(call.Root))
	state, err := store.State()
	if err != nil {
		return result, err
	}
	if own, err := store.Summary(state.Current); err == nil && own != nil && own.Name == name && slices.Equal(own.Files, served.Current.Files) {
		return followResult{switched: switched{App: release.OCX, Current: name, Previous: state.Previous, Store: string(store)}}, nil
	}
	r, err := release.Gather(name, release.OCX, func(file string) ([]byte, error) {
		var got releaseResult
		if err := server.Call(ctx, releaseTool.Name, releaseInput{Release: name, File: file}, &got); err != nil {
			return nil, err
		}
		return base64.StdEncoding.DecodeString(got.Content)
	})
	if err != nil {
		return result, err
	}
	if err := offer(ctx, call, store, r); err != nil {
		return result, err
	}
	moved, err := switchTo(ctx, call, store, release.OCX, state.Current, name)
	return followResult{moved, true}, err
}

// signIn returns a client of server: with the command's own login if that is for it, or else with one
// that the root keeps for it.
func signIn(call *tool.Call, server string) (*client.Client, error) {
	if _, err := client.New(client.Credentials{Server: server}); err != nil {
		return nil, err
	}
	remote, _ := call.Remote() // A node has no default login.
	if own, ok := remote.(*client.Client); ok && own.Credentials().Login != "" && own.Credentials().At(server) {
		return own, nil
	}
	dir := root.Dir(call.Root)
	for _, file := range slices.Concat(dir.Logins("node"), dir.Logins("admin")) {
		if saved, err := client.ReadCredentials(file); err == nil && saved.At(server) {
			return client.New(saved)
		}
	}
	return nil, tool.Errorf(tool.Unauthenticated, "%s holds no node's login for that server", dir).
		WithFix("ocx register %s; or give --credentials FILE", tool.Quote(server))
}

func (r followResult) Show(p *tool.Page) {
	if !r.Moved {
		p.Good("Release %s of %s is current already.", r.Current, r.App)
		return
	}
	r.switched.Show(p)
}
