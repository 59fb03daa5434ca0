package agent

import (
	"encoding/json"
	"fmt"
	"strings"

	"ocx/internal/chat"
	"ocx/internal/mcp"
)

const (
	freeRepeats = 2 // the same call is run this often, and then refused
	maxRepeats  = 5 // and this one ends the turn
)

// repeats counts a turn's calls since its last new change. Testing after each edit is no repeating,
// but making one edit and taking it back, over and over, is.
type repeats struct {
	times   map[string]int
	changes map[string]bool // all that the turn has made
}

// count notes a call, and returns how often it has now been made.
func (r *repeats) count(call chat.Call) int {
	if r.times == nil {
		r.times, r.changes = map[string]int{}, map[string]bool{}
	}
	r.times[keyOf(call)]++
	return r.times[keyOf(call)]
}

// changed notes that a call that was counted has changed something.
func (r *repeats) changed(call chat.Call) {
	if key := keyOf(call); !r.changes[key] {
		r.changes[key], r.times = true, map[string]int{key: 1}
	}
}

// keyOf is the same for calls that differ only in spacing and in the order of their arguments.
func keyOf(call chat.Call) string {
	var arguments any
	if json.Unmarshal([]byte(call.Arguments), &arguments) != nil {
		arguments = call.Arguments
	}
	return fmt.Sprintf("%s %#v", strings.TrimPrefix(call.Name, mcp.Prefix), arguments)
}
