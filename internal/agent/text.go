package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"sync"

	"ocx/internal/chat"
	"ocx/internal/mcp"
)

// splitThinking parts a reply's words from the thinking before them. Some templates put the opening
// tag in the prompt, and a reply that was cut short may lack the closing one.
func splitThinking(text string) (thinking, words string) {
	text, opened := strings.CutPrefix(strings.TrimSpace(text), "<think>")
	thinking, words, closed := strings.Cut(text, "</think>")
	if !opened && (!closed || strings.Contains(thinking, "<think>") || strings.Contains(thinking, `{"`)) {
		return "", text // At most it speaks of the tag.
	}
	return strings.TrimSpace(thinking), strings.TrimSpace(words)
}

// maxObjects bounds the search for calls in one reply.
const maxObjects = 100

var (
	objectStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\s*["']`) })
	namesTool   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\{[^{]*["'](name|tool)["']\s*:\s*["']` + mcp.Prefix)
	})
	// opener is what models put before a call.
	opener = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(\\s|\\[|```\\w*|<tool_call>|<\\|python_tag\\|>|\\[TOOL_CALLS\\])*$")
	})
)

// callsIn finds the calls that a model wrote as JSON in its text: bare, fenced, tagged or in a list.
// It returns them with the words before the first. If one is broken it returns none, since those
// after it may count on it.
func callsIn(text string, isTool func(name string) bool) (words string, calls []chat.Call, broken error) {
	words = text
	for at, tries := 0, 0; tries < maxObjects; tries++ {
		found := objectStart().FindStringIndex(text[at:])
		if found == nil {
			break
		}
		at += found[0]
		decoder := json.NewDecoder(strings.NewReader(text[at:]))
		var object json.RawMessage
		if err := decoder.Decode(&object); err != nil {
			if namesTool().MatchString(text[at:]) {
				return text, nil, err
			}
			at++
			continue
		}
		more := asCalls(object, isTool)
		if calls == nil && more != nil {
			words = opener().ReplaceAllString(text[:at], "")
		}
		calls = append(calls, more...)
		at += int(decoder.InputOffset())
	}
	if calls == nil && (strings.HasPrefix(text, "<tool_call>") || strings.HasSuffix(text, "</tool_call>")) {
		return text, nil, errors.New("there is no object with a name between its tags")
	}
	return words, calls, nil
}

// asCalls reads an object as a call or a wrapping of some, unless it looks more like data that the model is showing.
func asCalls(object json.RawMessage, isTool func(name string) bool) (calls []chat.Call) {
	var o struct {
		Name, Tool                      string
		Function, Arguments, Parameters json.RawMessage
		Calls                           []json.RawMessage `json:"tool_calls"`
	}
	if json.Unmarshal(object, &o) != nil {
		return nil
	}
	if o.Function != nil {
		o.Calls = append(o.Calls, o.Function)
	}
	for _, wrapped := range o.Calls {
		calls = append(calls, asCalls(wrapped, isTool)...)
	}
	call := chat.Call{Name: cmp.Or(o.Name, o.Tool), Arguments: cmp.Or(string(o.Arguments), string(o.Parameters), "{}")}
	var inner string
	if json.Unmarshal([]byte(call.Arguments), &inner) == nil { // as OpenAI's API writes them
		call.Arguments = inner
	}
	if strings.HasPrefix(call.Name, mcp.Prefix) || call.Name != "" && o.Arguments != nil || isTool(call.Name) && o.Parameters != nil {
		calls = append(calls, call)
	}
	return calls
}
