// Package local calls tools from the caller's own machine, for the doors that stand there: the
// command line and MCP on standard input.
//
// A call is prepared here. A host or checkout tool then runs in this process; a server tool is
// forwarded to the server or, given a repository file, run on that. Last, the result follows what
// the call started. The server is looked for only when something needs it.
package local

import (
	"context"
	"os"
	"sync"

	"ocx/internal/client"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// A Door holds what is the same for every call that comes one way.
type Door struct {
	Name  string // tool.DoorCLI or tool.DoorStdio
	Tools []*tool.Tool

	Root, Server, Credentials, Repository string // the flags; each may be empty

	// Direct opens Repository. It returns the call that server tools get, and a function that closes the file.
	Direct func(ctx context.Context, file string) (*tool.Call, func(), error)

	OnProgress func(line string) // as in tool.Call
	OnReady    func(tool.Answer)
	OnPrint    func(lines string)
}

// Answer calls a tool.
func (d Door) Answer(ctx context.Context, t *tool.Tool, args tool.Args) tool.Answer {
	answer, err := d.answer(ctx, t, args)
	if err != nil {
		return tool.Stopped(t.Name, err)
	}
	return answer
}

// answer returns an error if it did not get as far as the tool.
func (d Door) answer(ctx context.Context, t *tool.Tool, args tool.Args) (tool.Answer, error) {
	dir, err := workingFolder()
	if err != nil {
		return tool.Answer{}, err
	}
	if err := args.Prepare(ctx, dir); err != nil {
		return tool.Answer{}, err
	}
	moved := args.MoveToHost(d.Repository)
	if moved {
		d.Repository = "" // The tool reads the file itself.
	}
	call, done, err := d.open(ctx, dir, args.DryRun)
	if err != nil {
		return tool.Answer{}, err
	}
	defer done()
	// A server tool has a root only if it runs here, and no flag points it to a server.
	if t.Where != tool.Server || d.Repository != "" || moved && d.Server+d.Credentials == "" {
		home, err := root.Find(d.Root)
		// A run has checkouts, but need not have a home.
		if err != nil && t.Where == tool.Host {
			return tool.Answer{}, tool.Errorf(tool.Setup, "%w", err)
		}
		call.Root = string(home)
	}
	if t.Where != tool.Server || d.Repository != "" || moved {
		return t.Follow(ctx, call, lazyRemote(call.Remote), args, t.Run(ctx, call, args)), nil
	}
	remote, err := call.Remote()
	if err != nil {
		return tool.Answer{}, err
	}
	server := remote.(*client.Client)
	call.URL = server.URL()
	if home, err := root.Find(d.Root); err == nil {
		call.Root = string(home) // What follows the call runs here.
	}
	return t.Follow(ctx, call, server, args, server.Forward(ctx, t, args)), nil
}

// WithRemote gives use the server that this door's calls reach.
func (d Door) WithRemote(ctx context.Context, use func(tool.Remote) error) error {
	dir, err := workingFolder()
	if err != nil {
		return err
	}
	call, done, err := d.open(ctx, dir, false)
	if err != nil {
		return err
	}
	defer done()
	return use(lazyRemote(call.Remote))
}

// open returns the circumstances of one call, and a function to call when it is over.
func (d Door) open(ctx context.Context, dir string, dryRun bool) (*tool.Call, func(), error) {
	call, done := &tool.Call{}, func() {}
	if d.Repository != "" {
		if d.Direct == nil {
			return nil, nil, tool.Errorf(tool.Setup, "this build of OCX cannot work on a repository file").WithFix("give --server URL instead")
		}
		direct, closeFile, err := d.Direct(ctx, d.Repository)
		if err != nil {
			return nil, nil, err
		}
		*call, done = *direct, closeFile
	}
	call.Door, call.Tools, call.Dir, call.DryRun = d.Name, d.Tools, dir, dryRun
	call.OnProgress, call.OnReady = d.OnProgress, d.OnReady
	call.OnPrint = d.OnPrint
	call.Remote = sync.OnceValues(func() (tool.Remote, error) {
		if d.Repository != "" {
			return tool.Local(call), nil
		}
		server, err := client.Find(ctx, client.Hints{Server: d.Server, Credentials: d.Credentials, Root: d.Root, Dir: dir, DryRun: dryRun})
		if err != nil {
			return nil, err
		}
		if dryRun {
			server = server.WithDryRun()
		}
		return server, nil
	})
	return call, done, nil
}

func workingFolder() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", tool.Errorf(tool.Setup, "cannot find the working folder: %w", err).WithFix("cd to one that exists")
	}
	return dir, nil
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
