// Package app wires OCX together: the table of all tools, and the tools that start long-lived processes.
package app

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"ocx/internal/cli"
	"ocx/internal/tool"
	"ocx/internal/tools/about"
	"ocx/internal/tools/botkit"
	"ocx/internal/tools/bots"
	"ocx/internal/tools/checkout"
	"ocx/internal/tools/console"
	"ocx/internal/tools/host"
	"ocx/internal/tools/land"
	"ocx/internal/tools/logins"
	"ocx/internal/tools/lookup"
	"ocx/internal/tools/releases"
	"ocx/internal/tools/repos"
	"ocx/internal/tools/review"
	"ocx/internal/tools/runs"
	"ocx/internal/tools/talk"
	"ocx/internal/tools/upkeep"
	"ocx/internal/version"
)

const group = "Start"

// Tools returns every tool, in the order in which they are listed.
func Tools() []*tool.Tool {
	return slices.Concat(
		[]*tool.Tool{upTool, serveTool, daemonTool, watchTool, serviceTool, healthTool, upkeep.Checkup, upkeep.Forget},
		[]*tool.Tool{runs.Create, runs.Status, runs.Activity, runs.Output, runs.Stop, runs.Resume, runs.Rerun, runs.Patterns, runs.Secret, runs.Usage, runs.Budget, runs.Prices},
		[]*tool.Tool{runs.Environment, checkout.Objective},
		host.Tools(),
		[]*tool.Tool{talk.Post, talk.Thread, talk.Ticket, talk.Receipt},
		[]*tool.Tool{review.Audit, review.Unaudited, land.Diff, land.Land, runs.Compare, runs.Comparison, runs.Battery},
		bots.Tools(),
		botkit.Tools(),
		lookup.Tools(),
		checkout.Tools(),
		checkout.OutsideTools(),
		[]*tool.Tool{console.Questions, console.Console, console.Webhook},
		[]*tool.Tool{repos.Upstream, repos.Export, repos.Hook, repos.Unhook, repos.Project, repos.Adopt, backupTool, restoreTool},
		[]*tool.Tool{logins.Register, logins.Approve, logins.Collect, logins.Open, logins.Sender, logins.Connector, logins.Token},
		releases.Tools(),
		[]*tool.Tool{about.List, about.Describe, about.Echo},
	)
}

// Main carries out the process's own command line, without the program's name, and returns the exit status.
func Main(args []string) int {
	return cli.Main(context.Background(), concealLogins(args), cli.Options{
		Tools: Tools(), Version: version.String(), Direct: direct, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	})
}

func logger() *slog.Logger { return slog.New(slog.NewTextHandler(os.Stderr, nil)) }

// absolute reads a path from the caller's working folder.
func absolute(call *tool.Call, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(call.Dir, path)
}

// together runs jobs until one returns, then ends the others and waits for them.
func together(ctx context.Context, jobs ...func(context.Context) error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error)
	for _, job := range jobs {
		go func() { done <- job(ctx) }()
	}
	for range jobs {
		if jobErr := <-done; !errors.Is(jobErr, context.Canceled) {
			err = errors.Join(err, jobErr)
		}
		cancel()
	}
	return err
}
