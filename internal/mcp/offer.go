package mcp

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"ocx/internal/local"
	"ocx/internal/suggest"
	"ocx/internal/tool"
)

// An Offer is what [Serve] would give a client, for an agent that lives in this process.
type Offer struct {
	Tools []*tool.Tool // those that are listed

	server server
}

// NewOffer offers those of the door's tools that the caller can use. A server that is away is no
// error here: each call that needs it says so.
func NewOffer(ctx context.Context, door local.Door, dryRun bool) *Offer {
	door.Name = tool.DoorStdio
	reasons, _ := withheld(ctx, door)
	return &Offer{
		Tools:  slices.DeleteFunc(slices.Clone(door.Tools), func(t *tool.Tool) bool { return reasons[t.Name] != nil }),
		server: server{Options{Door: door, DryRun: dryRun}, reasons},
	}
}

// Lookup returns the tool of that name, with or without [Prefix], or nil. It need not be listed.
func (o *Offer) Lookup(name string) *tool.Tool {
	return tool.Lookup(o.server.Door.Tools, strings.TrimPrefix(name, Prefix))
}

// Withheld returns why the named tool is not listed, or nil.
func (o *Offer) Withheld(name string) error { return o.server.withheld[name] }

// Call calls a tool by name.
func (o *Offer) Call(ctx context.Context, name string, arguments json.RawMessage) tool.Answer {
	t := o.Lookup(name)
	if t == nil {
		var names []string
		for _, t := range o.Tools {
			names = append(names, Prefix+t.Name)
		}
		return tool.Stopped(name, tool.Errorf(tool.NotFound, "there is no tool %q; %s", name, suggest.Hint(name, names)))
	}
	if why := o.Withheld(t.Name); why != nil {
		return tool.Stopped(t.Name, why)
	}
	return o.server.answer(ctx, t, &sdk.CallToolRequest{Params: &sdk.CallToolParamsRaw{Arguments: arguments}})
}
