package cli

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"ocx/internal/local"
	"ocx/internal/mcp"
	"ocx/internal/tool"
)

// call runs the tool and shows its answer. It returns an error only for wrong usage.
func (inv *invocation) call(ctx context.Context, t *tool.Tool, words url.Values) error {
	door, err := inv.door()
	if err != nil {
		return err
	}
	if !inv.output.json {
		door.OnPrint = inv.output.print
	}
	args, err := inv.readArgs(ctx, t, words)
	if err != nil && ctx.Err() == nil {
		return err
	}
	args.DryRun = inv.dryRun

	var answer tool.Answer
	if err == nil {
		answer = door.Answer(ctx, t, args)
	} else {
		answer = tool.Stopped(t.Name, err)
	}
	if interrupted(ctx, answer) {
		answer.Kind, answer.Stopped, answer.Fix = tool.Unavailable, "interrupted; whatever was already started goes on", ""
	}
	if err := inv.output.answer(t, answer); err != nil || answer.Failed() {
		inv.status = exitStopped
	}
	// A result may have a status of its own, for a script to tell one kind of bad news from another.
	if result, ok := answer.Result.(interface{ ExitStatus() int }); ok && result.ExitStatus() != 0 {
		inv.status = result.ExitStatus()
	}
	return nil
}

// interrupted reports whether the tool stopped for no other reason than that ctx ended.
func interrupted(ctx context.Context, answer tool.Answer) bool {
	return ctx.Err() != nil &&
		(strings.HasSuffix(answer.Stopped, ctx.Err().Error()) || strings.HasSuffix(answer.Stopped, context.Cause(ctx).Error()))
}

// door returns the way to the tools that the flags describe.
func (inv *invocation) door() (local.Door, error) {
	if inv.repository != "" && (inv.server != "" || inv.credentials != "") {
		return local.Door{}, tool.Errorf(tool.Invalid, "-R works on a file with no server, so it cannot go with --server or --credentials")
	}
	return local.Door{
		Name: tool.DoorCLI, Tools: inv.Tools, Direct: inv.Direct,
		Root: inv.root, Server: inv.server, Credentials: inv.credentials, Repository: inv.repository,
		OnProgress: inv.output.progress, OnReady: inv.output.ready,
	}, nil
}

// serveMCP hands the standard streams to the other door. It returns an error only for wrong usage.
func (inv *invocation) serveMCP(ctx context.Context) error {
	door, err := inv.door()
	if err != nil {
		return err
	}
	err = mcp.Serve(ctx, mcp.Options{
		Door: door, Version: inv.Version, DryRun: inv.dryRun, Stdin: inv.Stdin, Stdout: inv.Stdout, Stderr: inv.Stderr,
	})
	if err != nil {
		inv.output.warn(refusalPage(tool.Stopped("", fmt.Errorf("serving MCP: %w", err)), false))
		inv.status = exitStopped
	}
	return nil
}
