package modeltest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Request is one model call.
type Request struct {
	Header http.Header
	Body   string
	Time   time.Time
	Model  string
	Items  []Item // the conversation
	Aside  bool   // it offers no tools, as when an agent asks for a title, so no script answers it
	Cue    string // of the script that answered it
	Status int    // of the answer

	tools  []string // the names of those that it offers at its top level
	number int      // makes the ids in its answer unique
}

// Item is one piece of text in a conversation.
type Item struct{ Role, Text string }

// The roles that scripts go by. Others, such as "system", are kept as they came.
const (
	User      = "user"
	Assistant = "assistant"
	Result    = "result" // of a tool
)

// Key returns the credential that the request came with.
func (r Request) Key() string {
	return cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}

// Said returns all that one role has said in the conversation.
func (r Request) Said(role string) string { return strings.Join(texts(r.Items, role), "\n") }

// Prompt returns what the user has said since the model last ended a turn.
func (r Request) Prompt() string { return strings.Join(texts(r.turn(), User), "\n") }

// Results returns what tools have answered since the model last ended a turn.
func (r Request) Results() []string { return texts(r.turn(), Result) }

func (r Request) turn() []Item {
	for i, item := range slices.Backward(r.Items) {
		if item.Role == Assistant {
			return r.Items[i+1:]
		}
	}
	return r.Items
}

func texts(items []Item, role string) (all []string) {
	for _, item := range items {
		if item.Role == role {
			all = append(all, item.Text)
		}
	}
	return all
}

// content is a list of blocks. Both APIs also take a string for it.
type content []block

type block struct {
	Type, Text string
	Content    content // of a tool's result
}

func (c *content) UnmarshalJSON(raw []byte) error {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		*c = content{{Text: text}}
		return nil
	}
	return json.Unmarshal(raw, (*[]block)(c))
}

func (c content) String() string {
	var lines []string
	for _, b := range c {
		lines = append(lines, b.Text)
	}
	return strings.Join(lines, "\n")
}

type offered []struct{ Name string }

func (o offered) names() (names []string) {
	for _, tool := range o {
		names = append(names, tool.Name)
	}
	return names
}

// mcpServer is how agents begin the names of the tools of the MCP server named ocx.
const mcpServer = "mcp__ocx"

// call returns the tool and the input for a step, in the names that the request offers.
func (r Request) call(step Step) (name string, input object) {
	switch {
	case step.Builtin:
		return step.Tool, step.Input
	case step.Tool != "":
		return mcpServer + "__" + step.Tool, step.Input
	case slices.Contains(r.tools, "Bash") && step.Background:
		return "Bash", object{"command": step.Shell, "run_in_background": true}
	case slices.Contains(r.tools, "Bash"):
		return "Bash", object{"command": step.Shell}
	case slices.Contains(r.tools, "bash"):
		return "bash", object{"command": step.Shell}
	}
	return "exec_command", object{"cmd": step.Shell, "yield_time_ms": 30_000}
}
