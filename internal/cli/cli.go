// Package cli is the command-line door.
//
// [Main] turns a command line into a call of one tool, which package local
// carries out, or with --mcp hands its streams to package mcp. It builds the
// command of the named tool alone; the whole tree is built only for help and
// completion.
//
// With --json, standard output gets exactly one line, the answer, even for
// wrong usage. Otherwise it gets the result's page, and standard error gets
// progress and refusals.
//
// All that people read passes through [visible], since much of it was written
// by others.
package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"ocx/internal/tool"
)

// The exit statuses.
const (
	exitOK      = 0
	exitStopped = 1
	exitUsage   = 2
)

// Options are what a program gives its command line.
type Options struct {
	Tools   []*tool.Tool
	Version string

	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// Direct opens a repository file for -R. It returns the call that server
	// tools get, and a function that closes the file.
	Direct func(ctx context.Context, file string) (*tool.Call, func(), error)
}

// An invocation is one command line being carried out.
type invocation struct {
	Options
	globals
	output *output
	status int
}

// Main carries out a command line, without the program's name, and returns the
// exit status. SIGINT or SIGTERM cancels the tool's context; a second one ends
// the program at once.
func Main(ctx context.Context, args []string, opts Options) int {
	ctx, restore := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer restore()
	context.AfterFunc(ctx, restore)

	line := scan(args, opts.Tools)
	inv := &invocation{Options: opts, output: newOutput(opts.Stdout, opts.Stderr, line.json)}
	if err := inv.execute(ctx, line); err != nil {
		inv.output.wrongUsage(line, err)
		return exitUsage
	}
	return inv.status
}
