package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"ocx/internal/daemon"
	"ocx/internal/handover"
	"ocx/internal/launch"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
	"ocx/internal/watcher"
)

var daemonTool = tool.Define(tool.Spec{
	Name: "daemon", Group: group, Where: tool.Host, Changes: true, Foreground: true,
	Doc: "Be a node: take the runs that are addressed to its logins, and start a watcher for each. For a login that `register` asked for, it waits until an admin approves. Runs go on when it ends.",
}, asCurrentRelease("daemon", runDaemon))

type daemonInput struct {
	Credentials string `json:"credentials,omitempty" doc:"the node's credentials file; by default OCX_CREDENTIALS, or every node in the root"`
	upgrades
}

type daemonResult struct {
	Clone string `json:"clone" doc:"the code of this machine"`
}

func (r daemonResult) Show(p *tool.Page) { p.Good("Taking runs, as clone %s.", r.Clone) }

func runDaemon(ctx context.Context, call *tool.Call, in daemonInput, process *handover.Process) (daemonResult, error) {
	dir, file := root.Dir(call.Root), cmp.Or(in.Credentials, os.Getenv("OCX_CREDENTIALS"))
	files := dir.Logins("node")
	if file != "" {
		file = absolute(call, file)
		files = []string{file}
	}
	if len(files) == 0 {
		return daemonResult{}, tool.Errorf(tool.Setup, "%s holds no node's credentials, and none are named by --credentials", dir).
			WithFix("ocx register URL")
	}
	if call.DryRun {
		if err := rehearseNode(dir); err != nil {
			return daemonResult{}, err
		}
	}
	return daemonResult{}, call.Change("take runs as the login in "+strings.Join(files, ", and in "), func() error {
		lock, err := lockRoot(process, dir)
		if err != nil {
			return err
		}
		defer lock.Close()
		node, err := newDaemon(daemon.Config{Root: dir, Credentials: file, Log: logger(), Lock: lock})
		if err != nil {
			return err
		}
		announce(call, process, daemonResult{node.Clone()})
		return together(ctx, node.Run)
	})
}

// lockRoot takes the root for this process's daemon, also between one release and the next.
func lockRoot(process *handover.Process, dir root.Dir) (*os.File, error) {
	return process.Keep("daemon.lock", func() (*os.File, error) { return daemon.Lock(dir) })
}

// rehearseNode returns why this release could not read a node's files. Every daemon writes its logins,
// in the format of the files that it keeps about runs.
func rehearseNode(dir root.Dir) error {
	_, settingsErr := runstate.LoadSettings(dir)
	_, formatErr := runstate.Nodes(dir).Load()
	return errors.Join(settingsErr, formatErr)
}

// newDaemon keeps a private authority's certificate within reach of watchers, which start in another folder.
func newDaemon(config daemon.Config) (*daemon.Daemon, error) {
	if file := os.Getenv("SSL_CERT_FILE"); file != "" {
		file, err := filepath.Abs(file)
		if err = cmp.Or(err, os.Setenv("SSL_CERT_FILE", file)); err != nil {
			return nil, err
		}
	}
	return daemon.New(config)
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
	Job         bool   `json:"job,omitempty" doc:"this is the first process of a scheduler's job, which the daemon submitted"`
}

func watch(ctx context.Context, call *tool.Call, in watchInput) (struct{}, error) {
	return struct{}{}, call.Change("claim and run "+in.Run, func() error {
		if in.Job {
			return launch.InJob(ctx, root.Dir(call.Root), in.Run)
		}
		return watcher.Run(ctx, watcher.Config{Root: root.Dir(call.Root), Run: in.Run, Server: in.Server, Credentials: absolute(call, in.Credentials), ByHand: in.ByHand})
	})
}
