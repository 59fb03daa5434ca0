// Package mcp is the door for agents: it offers the tools over the Model Context Protocol.
//
// Each tool appears as ocx_TOOL, with the schema of its inputs, and is called as the command line
// would call it. A result is the JSON answer that every door gives. A refusal is such a result too,
// marked as an error, so that the model reads the why and the fix.
//
// On standard input, which tools are listed is settled once, at the start, by asking the server. Over
// HTTP it is settled for each request. The list only spares a model what it cannot use: the server
// judges each call.
package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"ocx/internal/local"
	"ocx/internal/tool"
)

// Prefix begins the name of each tool.
const Prefix = "ocx_"

const instructions = "These tools work on a project that people and agents share through OCX. " +
	"A tool that stops says why in `stopped`, and how to put it right in `fix`; where that is a command `ocx NAME`, call the tool ocx_NAME."

// Options are the surroundings of one server.
type Options struct {
	Door    local.Door
	Version string
	DryRun  bool // makes every call a dry run

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Serve answers one client until its input or ctx ends.
func Serve(ctx context.Context, opts Options) error {
	opts.Door.Name = tool.DoorStdio
	s := &server{Options: opts}
	words := instructions
	var away error
	if s.withheld, away = withheld(ctx, opts.Door); away != nil {
		why := fmt.Sprintf("Some of the tools listed may not work, since the project's server could not be asked: %v.", away)
		if fix := tool.FixOf(away); fix != "" {
			why += " Fix: " + fix
		}
		words += "\n\n" + why
		fmt.Fprintln(opts.Stderr, "ocx:", why)
	}

	door := newDoor(opts.Version, words)
	for _, t := range opts.Door.Tools {
		if s.withheld[t.Name] == nil {
			door.AddTool(describe(t), func(call context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				// The SDK waits for calls under way when ctx ends, and a test may take minutes.
				call, cancel := context.WithCancel(call)
				defer cancel()
				defer context.AfterFunc(ctx, cancel)()
				return resultOf(s.answer(call, t, request))
			})
		}
	}
	door.AddReceivingMiddleware(refuseDiscovery, explain(func(name string) error { return s.withheld[name] }))
	err := door.Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(opts.Stdin), Writer: keptOpen{opts.Stdout}})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

type server struct {
	Options
	withheld map[string]error // why, for each tool that is not listed
}

func newDoor(version, instructions string) *sdk.Server {
	return sdk.NewServer(&sdk.Implementation{Name: "ocx", Title: "OCX", Version: version}, &sdk.ServerOptions{
		Instructions: instructions, Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
}

func describe(t *tool.Tool) *sdk.Tool {
	return &sdk.Tool{
		Name: Prefix + t.Name, Description: t.Doc, InputSchema: t.InputSchema(),
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: !t.Changes},
	}
}

// refuseDiscovery turns down the probe that clients send before they initialize. On one connection,
// the SDK forbids initializing once it has answered that.
func refuseDiscovery(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if method == "server/discover" {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "begin with initialize"}
		}
		return next(ctx, method, request)
	}
}

// explain answers the call of a tool that is not listed with why it is not.
func explain(withheld func(name string) error) sdk.Middleware {
	return func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if call, ok := request.(*sdk.CallToolRequest); ok {
				name := strings.TrimPrefix(call.Params.Name, Prefix)
				if why := withheld(name); why != nil {
					return resultOf(tool.Stopped(name, why))
				}
			}
			return next(ctx, method, request)
		}
	}
}

func (s *server) answer(ctx context.Context, t *tool.Tool, request *sdk.CallToolRequest) tool.Answer {
	args, err := t.Decode(request.Params.Arguments)
	if err != nil {
		return tool.Stopped(t.Name, err)
	}
	args.DryRun = args.DryRun || s.DryRun

	// A call has one answer, so a tool that would go on after giving one ends there.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var first sync.Once
	var answer tool.Answer
	door := s.Door
	door.OnProgress = progress(ctx, request)
	door.OnReady = func(given tool.Answer) {
		first.Do(func() { answer = given })
		cancel()
	}
	door.OnReady(door.Answer(ctx, t, args))
	return answer
}

// progress returns what passes a tool's progress on, or nil if the client did not ask for it.
func progress(ctx context.Context, request *sdk.CallToolRequest) func(line string) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	var mu sync.Mutex
	var sent float64 // guarded by mu; it must grow from one notice to the next
	return func(line string) {
		mu.Lock()
		defer mu.Unlock()
		sent++
		// A client that has gone is noticed when its input ends.
		_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: sent, Message: line})
	}
}

func resultOf(answer tool.Answer) (*sdk.CallToolResult, error) {
	var line bytes.Buffer
	if err := answer.WriteJSON(&line); err != nil {
		return nil, fmt.Errorf("encoding the result: %w", err)
	}
	text := bytes.TrimSpace(line.Bytes())
	return &sdk.CallToolResult{
		Content: []sdk.Content{&sdk.TextContent{Text: string(text)}}, StructuredContent: json.RawMessage(text), IsError: answer.Failed(),
	}, nil
}

// keptOpen is a stream that is not the SDK's to close.
type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }
