// Package api is the HTTP door for JSON.
//
// The server finds out who is calling, guards against forged requests, and
// builds the [tool.Call]. This package does the rest: it reads the inputs from a
// JSON body, a form or the query, runs the tool, and writes its [tool.Answer]
// with the status of the answer's kind.
//
// Besides a tool's inputs, a query may hold json (which chose this door),
// dry_run, and follow=false, by which a client says that it will do the tool's
// waiting itself.
package api

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	"ocx/internal/tool"
)

// Answer runs the named tool for a request; with no name, list. The door shows the answer with [Write], or in its own way.
func Answer(r *http.Request, tools []*tool.Tool, name string, call *tool.Call) tool.Answer {
	t, err := tool.Find(tools, cmp.Or(name, "list"))
	if err != nil {
		return tool.Stopped(name, err)
	}
	own := *call
	own.Tools, own.Door = tools, cmp.Or(call.Door, tool.DoorHTTP)
	// Whatever door the call names, it came over the network.
	if err := t.Admit(tool.DoorHTTP, own.Caller); err != nil {
		return tool.Stopped(t.Name, err)
	}
	args, err := readArgs(r, t)
	if err != nil {
		return tool.Stopped(t.Name, err)
	}
	if t.Changes && r.Method != http.MethodPost {
		return tool.Stopped(t.Name, tool.Errorf(tool.Invalid, "%s can change the project, so it needs POST, not %s", t.Name, r.Method).
			WithFix("send the same request with POST"))
	}
	answer := t.Run(r.Context(), &own, args)
	if r.URL.Query().Get("follow") == "false" {
		return answer
	}
	return t.Follow(r.Context(), &own, tool.Local(&own), args, answer)
}

// WriteResult answers with a result, for a route that is not a tool.
func WriteResult(w http.ResponseWriter, name string, result any) {
	Write(w, tool.Answer{OK: true, Tool: name, Result: result})
}

// WriteError answers with err and the status of its kind.
func WriteError(w http.ResponseWriter, name string, err error) {
	Write(w, tool.Stopped(name, err))
}

// Write sends an answer with the status of its kind.
func Write(w http.ResponseWriter, answer tool.Answer) {
	var body bytes.Buffer
	if err := answer.WriteJSON(&body); err != nil {
		WriteError(w, answer.Tool, fmt.Errorf("encoding the result: %w", err))
		return
	}
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(body.Len()))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(answer.Status())
	_, _ = body.WriteTo(w) // a caller who has gone cannot be told
}
