package cli

import (
	"context"
	"net/url"
	"os"
	"strings"
	"sync"

	"ocx/internal/client"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// call runs the tool and shows its answer. It returns an error only for wrong usage.
func (inv *invocation) call(ctx context.Context, t *tool.Tool, words url.Values) error {
	if inv.repository != "" && (inv.server != "" || inv.credentials != "") {
		return tool.Errorf(tool.Invalid, "-R works on a file with no server, so it cannot go with --server or --credentials")
	}
	args, err := inv.readArgs(ctx, t, words)
	if err != nil && ctx.Err() == nil {
		return err
	}
	args.DryRun = inv.dryRun

	var answer tool.Answer
	if err == nil {
		answer, err = inv.answer(ctx, t, args)
	}
	if err != nil {
		answer = tool.Stopped(t.Name, err)
	}
	if interrupted(ctx, answer) {
		answer.Kind, answer.Stopped, answer.Fix = tool.Unavailable, "interrupted; whatever was already started goes on", ""
	}
	if err := inv.output.answer(t, answer); err != nil || answer.Failed() {
		inv.status = exitStopped
	}
	return nil
}

// interrupted reports whether the tool stopped for no other reason than that ctx ended.
func interrupted(ctx context.Context, answer tool.Answer) bool {
	return ctx.Err() != nil &&
		(strings.HasSuffix(answer.Stopped, ctx.Err().Error()) || strings.HasSuffix(answer.Stopped, context.Cause(ctx).Error()))
}

// answer returns an error if it did not get as far as the tool.
func (inv *invocation) answer(ctx context.Context, t *tool.Tool, args tool.Args) (tool.Answer, error) {
	dir, err := os.Getwd()
	if err != nil {
		return tool.Answer{}, tool.Errorf(tool.Setup, "cannot find the working folder: %w", err).WithFix("cd to one that exists")
	}
	if err := args.Prepare(ctx, dir); err != nil {
		return tool.Answer{}, err
	}
	call := &tool.Call{}
	if inv.repository != "" {
		direct, closeFile, err := inv.openDirect(ctx)
		if err != nil {
			return tool.Answer{}, err
		}
		defer closeFile()
		*call = *direct
	}
	if t.Where != tool.Server {
		home, err := root.Find(inv.root)
		// A run has checkouts, but need not have a home.
		if err != nil && t.Where == tool.Host {
			return tool.Answer{}, tool.Errorf(tool.Setup, "%w", err)
		}
		call.Root = string(home)
	}
	call.Door, call.Tools, call.Dir, call.DryRun = tool.DoorCLI, inv.Tools, dir, args.DryRun
	call.OnProgress, call.OnReady = inv.output.progress, inv.output.ready
	call.Remote = sync.OnceValues(func() (tool.Remote, error) {
		if inv.repository != "" {
			return tool.Local(call), nil
		}
		server, err := client.Find(ctx, client.Hints{Server: inv.server, Credentials: inv.credentials, Root: inv.root, Dir: dir})
		if err != nil {
			return nil, err
		}
		if args.DryRun {
			server = server.WithDryRun()
		}
		return server, nil
	})

	if t.Where != tool.Server || inv.repository != "" {
		return t.Follow(ctx, call, lazyRemote(call.Remote), args, t.Run(ctx, call, args)), nil
	}
	remote, err := call.Remote()
	if err != nil {
		return tool.Answer{}, err
	}
	server := remote.(*client.Client)
	call.URL = server.URL()
	return t.Follow(ctx, call, server, args, server.Forward(ctx, t, args)), nil
}

func (inv *invocation) openDirect(ctx context.Context) (*tool.Call, func(), error) {
	if inv.Direct == nil {
		return nil, nil, tool.Errorf(tool.Setup, "this build of OCX cannot work on a repository file").WithFix("give --server URL instead")
	}
	return inv.Direct(ctx, inv.repository)
}

// A lazyRemote looks for the server only if it is called.
type lazyRemote func() (tool.Remote, error)

func (find lazyRemote) Call(ctx context.Context, name string, in, out any) error {
	remote, err := find()
	if err != nil {
		return err
	}
	return remote.Call(ctx, name, in, out)
}
