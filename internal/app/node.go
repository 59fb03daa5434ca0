package app

import (
	"cmp"
	"context"
	"os"

	"ocx/internal/daemon"
	"ocx/internal/project"
	"ocx/internal/root"
	"ocx/internal/tool"
	"ocx/internal/watcher"
)

var daemonTool = tool.Define(tool.Spec{
	Name: "daemon", Group: group, Where: tool.Host, Changes: true, Foreground: true,
	Doc: "Be a node: take the runs that are addressed to a login, and start a watcher for each. Runs go on when it ends.",
}, runDaemon)

type daemonInput struct {
	Credentials string `json:"credentials,omitempty" doc:"the node's credentials file; by default OCX_CREDENTIALS, or the root's only node"`
}

type daemonResult struct {
	Clone string `json:"clone" doc:"the code of this machine"`
}

func (r daemonResult) Show(p *tool.Page) { p.Good("Taking runs, as clone %s.", r.Clone) }

func runDaemon(ctx context.Context, call *tool.Call, in daemonInput) (daemonResult, error) {
	dir, file := root.Dir(call.Root), cmp.Or(in.Credentials, os.Getenv("OCX_CREDENTIALS"))
	if file == "" {
		files, err := project.NodeFiles(dir)
		if len(files) != 1 {
			return daemonResult{}, cmp.Or[error](err, tool.Errorf(tool.Setup, "%s holds %d nodes' credentials, so say which to use", dir, len(files)).
				WithFix("ocx daemon --credentials FILE"))
		}
		file = files[0]
	}
	return daemonResult{}, call.Change("take runs as the login in "+file, func() error {
		node, err := daemon.New(daemon.Config{Root: dir, Credentials: absolute(call, file), Log: logger()})
		if err != nil {
			return err
		}
		call.Ready(daemonResult{node.Clone()})
		return together(ctx, node.Run)
	})
}

var watchTool = tool.Define(tool.Spec{
	Name: "watch", Group: group, Where: tool.Host, Changes: true, Foreground: true,
	Doc: "See one run through on this machine. The daemon starts this; people seldom need to.",
}, watch)

type watchInput struct {
	Run         string `json:"run" doc:"the run's full hash"`
	Server      string `json:"server" doc:"the server's URL"`
	Credentials string `json:"credentials" doc:"the node's credentials file"`
	ByHand      bool   `json:"by_hand,omitempty" doc:"a person is starting this manual run"`
}

func watch(ctx context.Context, call *tool.Call, in watchInput) (struct{}, error) {
	return struct{}{}, call.Change("claim and run "+in.Run, func() error {
		return watcher.Run(ctx, watcher.Config{Root: root.Dir(call.Root), Run: in.Run, Server: in.Server, Credentials: absolute(call, in.Credentials), ByHand: in.ByHand})
	})
}
