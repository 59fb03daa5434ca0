// Package checkout holds the tools with which an agent that has no shell does its work: those that
// read, change, test and save the checkout it is in, and those for the server's wiki and unversioned files.
// It also holds those with which an agent outside any run gets its own clone's work to the server.
package checkout

import (
	"cmp"
	"context"
	"os"

	"ocx/internal/authority"
	"ocx/internal/checkout"
	"ocx/internal/fossil"
	"ocx/internal/tool"
)

const group = "Checkout"

// maxListed bounds a list of files in an answer.
const maxListed = 200

// Tools returns the tools, in the order in which work uses them.
func Tools() []*tool.Tool {
	return []*tool.Tool{
		contextTool, findTool, readTool, editTool, testTool, saveTool,
		wikiReadTool, wikiEditTool, unversionedListTool, unversionedGetTool, unversionedPutTool,
	}
}

// define makes a tool that works in the checkout around the caller's folder.
func define[In, Out any](spec tool.Spec, do func(context.Context, *tool.Call, *checkout.Checkout, In) (Out, error)) *tool.Tool {
	spec.Group, spec.Where = cmp.Or(spec.Group, group), tool.Checkout
	return tool.Define(spec, func(ctx context.Context, call *tool.Call, in In) (out Out, err error) {
		c, err := checkout.Open(ctx, call.Dir)
		if err != nil {
			return out, err
		}
		defer c.Close()
		return do(ctx, call, c, in)
	})
}

// A worker is who the server takes the caller for, and what it was asked to do if it is a run.
type worker struct {
	tool.Caller
	objectiveResult
}

func identify(ctx context.Context, call *tool.Call) (w worker, err error) {
	server, err := call.Remote()
	if err == nil {
		err = server.Call(ctx, "echo", map[string]string{"word": ""}, &w.Caller)
	}
	if w.Run == "" && w.Login == "" {
		w.Run = os.Getenv("OCX_RUN") // a run that is nobody has no token to know it by
	}
	if err == nil && w.Run != "" {
		err = server.Call(ctx, Objective.Name, objectiveInput{w.Run}, &w.objectiveResult)
	}
	return w, err
}

// branch returns where the worker's next check-in goes. A run leaves trunk, and any branch that the
// server would not take from it, for the one named after its login.
func (w worker) branch(present string) string {
	if w.Run != "" && w.Login != "" && (present == fossil.Trunk || !authority.AmongBranches(w.Branches, present)) {
		return w.Login
	}
	return present
}

func firstOf[T any](list []T) []T { return list[:min(len(list), maxListed)] }
