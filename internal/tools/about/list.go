// Package about holds the tools that tell of the tools: list, describe and echo.
package about

import (
	"context"

	"ocx/internal/tool"
)

const group = "About"

// List names every tool.
var List = tool.Define(tool.Spec{
	Name: "list", Group: group,
	Doc: "List the server's tools, and say which of them you cannot use.",
}, list)

// A vantage is where the caller stands. The server sees only its own door, but
// a caller at a command line can use host and checkout tools as well.
type vantage struct {
	AtHome bool `json:"at_home,omitempty" arg:"hidden"`
}

// Prepare runs only on the caller's own machine, which is all there is to know.
func (v *vantage) Prepare(context.Context, string) error {
	v.AtHome = true
	return nil
}

func (v vantage) door(call *tool.Call) string {
	if v.AtHome {
		return tool.DoorCLI
	}
	return call.Door
}

type listResult struct {
	Tools []entry `json:"tools" doc:"every tool, in the order of the manual"`
}

type entry struct {
	Name     string `json:"name" doc:"the name to call it by"`
	Group    string `json:"group" doc:"the heading it is listed under"`
	Doc      string `json:"doc" doc:"what it does"`
	Usage    string `json:"usage" doc:"how it is written at the command line"`
	Needs    string `json:"needs,omitempty" doc:"the Fossil capabilities, of which the caller needs any one"`
	Where    string `json:"where" doc:"where it runs: server, checkout or host"`
	Changes  bool   `json:"changes" doc:"whether it can change anything"`
	Withheld string `json:"withheld,omitempty" doc:"why this caller cannot use it by this door"`
}

func list(_ context.Context, call *tool.Call, in vantage) (listResult, error) {
	var result listResult
	for _, t := range call.Tools {
		result.Tools = append(result.Tools, entryOf(t, in.door(call), call.Caller))
	}
	return result, nil
}

func entryOf(t *tool.Tool, door string, caller tool.Caller) entry {
	return entry{
		Name: t.Name, Group: t.Group, Doc: t.Doc, Usage: t.Usage(),
		Needs: t.Needs, Where: t.Where.String(), Changes: t.Changes,
		Withheld: t.Withheld(door, caller),
	}
}

func (r listResult) Show(page *tool.Page) {
	var rows [][]string
	var withheld []string
	lastGroup := ""
	for _, e := range r.Tools {
		spec := tool.Spec{Name: e.Name, Doc: e.Doc}
		if e.Withheld != "" {
			withheld = append(withheld, e.Withheld)
			continue
		}
		row := []string{"", spec.Command(), spec.Summary()}
		if e.Group != lastGroup {
			row[0], lastGroup = e.Group, e.Group
		}
		rows = append(rows, row)
	}
	page.Table(nil, rows)
	if len(withheld) > 0 {
		page.Heading("Not open to you here")
		for _, why := range withheld {
			page.Note("%s", why)
		}
	}
	page.Next("ocx describe TOOL", "one tool's inputs and result")
}
