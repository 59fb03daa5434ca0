package agent

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"ocx/internal/chat"
	"ocx/internal/mcp"
)

const (
	freeRepeats = 2 // the same call is run this often, and then refused
	maxRepeats  = 5 // and this one ends the turn
)

// repeats counts a turn's calls since its last new change. Testing after each edit is no repeating,
// but making one edit and taking it back, over and over, is. A call that failed starts afresh after any
// change, new or not: a save that wanted a test may work after it.
type repeats struct {
	times   map[string]int
	changes map[string]bool // all that the turn has made
	failed  map[string]bool // when they last ran
}

// count notes a call, and returns how often it has now been made.
func (r *repeats) count(call chat.Call) int {
	if r.times == nil {
		r.times, r.changes, r.failed = map[string]int{}, map[string]bool{}, map[string]bool{}
	}
	r.times[keyOf(call)]++
	return r.times[keyOf(call)]
}

// ran notes how a call that was counted went.
func (r *repeats) ran(call chat.Call, ok, changed bool) {
	key := keyOf(call)
	r.failed[key] = !ok
	switch {
	case changed && !r.changes[key]:
		r.changes[key], r.times = true, map[string]int{key: 1}
	case changed:
		maps.DeleteFunc(r.times, func(key string, _ int) bool { return r.failed[key] })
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
