package mcp

import (
	"context"
	"net/http"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"ocx/internal/tool"
	"ocx/internal/version"
)

const (
	maxRequest   = 2 * tool.MaxText // as at the JSON door
	callPatience = 10 * time.Minute // ends a wait for a run, which goes on
)

// ServeHTTP answers one request of Streamable HTTP, as call's caller. It keeps no session, so the
// server says anew who that is each time. With brief, each result is its short form, if it has one.
func ServeHTTP(w http.ResponseWriter, r *http.Request, call *tool.Call, brief bool) {
	ctx, cancel := context.WithTimeout(r.Context(), callPatience)
	defer cancel()
	door := newDoor(version.String(), instructions)
	for _, t := range call.Tools {
		if t.Admit(call.Door, call.Caller) != nil {
			continue
		}
		door.AddTool(describe(t), func(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			args, err := t.Decode(request.Params.Arguments)
			if err != nil {
				return resultOf(tool.Stopped(t.Name, err))
			}
			answer := t.Follow(ctx, call, tool.Local(call), args, t.Run(ctx, call, args))
			if brief {
				answer = answer.Brief()
			}
			return resultOf(answer)
		})
	}
	door.AddReceivingMiddleware(explain(func(name string) error {
		t, err := tool.Find(call.Tools, name)
		if err != nil {
			return err
		}
		return t.Admit(call.Door, call.Caller)
	}))
	sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return door }, &sdk.StreamableHTTPOptions{
		Stateless: true, MaxRequestBodyBytes: maxRequest,
		JSONResponse: true, // Not every tunnel passes a stream of events.
		// A tunnel brings a public name to loopback. A page that rebinds a name has no credentials for it.
		DisableLocalhostProtection: true,
	}).ServeHTTP(w, r.WithContext(ctx))
}
