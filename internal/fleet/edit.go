package fleet

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// An edit changes one key of a bot's page: it replaces a value, or adds to and takes from a list.
// Edits of different keys, and of one list, can be agreed to in any order. A service, a repository or a
// role is one value: otherwise a yes to an address and a yes to a secret could add up to what nobody saw.
type edit struct {
	Path   []string `json:"path"`
	From   any      `json:"from,omitempty"`
	To     any      `json:"to,omitempty"`
	Add    []any    `json:"add,omitempty"`
	Remove []any    `json:"remove,omitempty"`
}

type object = map[string]any

// tree returns the bot's page as plain values. That of a bot which is yet to be made is empty.
func (b Bot) tree() object {
	tree := object{}
	if b.Version != 0 {
		_ = json.Unmarshal([]byte(asJSON(b)), &tree) // It is JSON.
	}
	return tree
}

// diff returns the edits that make to of from.
func diff(path []string, from, to object) (edits []edit) {
	keys := slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))))
	for _, key := range slices.Compact(keys) {
		e := edit{Path: append(slices.Clone(path), key)}
		oldObject, wasObject := from[key].(object)
		newObject, isObject := to[key].(object)
		oldList, wasList := from[key].([]any)
		newList, isList := to[key].([]any)
		switch {
		case reflect.DeepEqual(from[key], to[key]):
		case (wasObject || isObject) && len(path) == 0, wasObject && isObject && slices.Equal(path, []string{"sessions"}):
			edits = append(edits, diff(e.Path, oldObject, newObject)...)
		case wasList || isList:
			e.Add, e.Remove = without(newList, oldList), without(oldList, newList)
			edits = append(edits, e)
		default:
			e.From, e.To = from[key], to[key]
			edits = append(edits, e)
		}
	}
	return edits
}

func without(list, unwanted []any) []any {
	return slices.DeleteFunc(slices.Clone(list), func(item any) bool { return slices.Contains(unwanted, item) })
}

// applyEdits makes all the edits, unless one finds a value that it did not expect. Doing so again changes nothing.
func (b *Bot) applyEdits(edits []edit) error {
	tree, before := b.tree(), b.tree()
	for _, e := range edits {
		parent, key := tree, e.Path[len(e.Path)-1]
		for _, step := range e.Path[:len(e.Path)-1] {
			if _, ok := parent[step].(object); !ok {
				parent[step] = object{}
			}
			parent = parent[step].(object)
		}
		switch now := parent[key]; {
		case e.Add != nil || e.Remove != nil:
			list, _ := now.([]any)
			parent[key] = append(without(list, e.Remove), without(e.Add, list)...)
		case !reflect.DeepEqual(now, e.From) && !reflect.DeepEqual(now, e.To):
			return tool.Errorf(tool.Conflict, "%s of %s has changed since the question was asked", strings.Join(e.Path, "."), b.Name)
		case e.To == nil:
			delete(parent, key)
		default:
			parent[key] = e.To
		}
	}
	creates := slices.ContainsFunc(edits, func(e edit) bool { return e.Path[0] == "version" && e.From == nil })
	if creates && b.Version != 0 && !reflect.DeepEqual(tree, before) {
		return tool.Errorf(tool.Conflict, "another bot named %s has been made since the question was asked", b.Name)
	}
	*b = Bot{Name: b.Name}
	return json.Unmarshal([]byte(asJSON(tree)), b)
}

// describe writes edits for the person who is asked, as a block that nothing in them can leave. Each
// line begins with what it changes, so no text can pass for another edit.
func describe(edits []edit) string {
	var lines []string
	for _, e := range edits {
		lines = append(lines, e.lines()...)
	}
	return protocol.Quote(strings.Join(lines, "\n"))
}

func (e edit) lines() (lines []string) {
	path := strings.Join(e.Path, ".")
	for _, item := range e.Add {
		lines = append(lines, fmt.Sprintf("%s: add %s", path, asJSON(item)))
	}
	for _, item := range e.Remove {
		lines = append(lines, fmt.Sprintf("%s: take out %s", path, asJSON(item)))
	}
	switch text, _ := e.To.(string); {
	case lines != nil, path == "version":
	case e.To == nil:
		lines = []string{fmt.Sprintf("%s: take out %.200s", path, asJSON(e.From))}
	case strings.Contains(text, "\n"):
		for line := range strings.SplitSeq(protocol.Printable(text), "\n") {
			lines = append(lines, path+" | "+line)
		}
	case e.From == nil:
		lines = []string{fmt.Sprintf("%s: %s", path, asJSON(e.To))}
	default:
		lines = []string{fmt.Sprintf("%s: %s, in place of %.200s", path, asJSON(e.To), asJSON(e.From))}
	}
	return lines
}
