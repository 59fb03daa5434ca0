package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"
)

// PatternPrefix begins the name of every wiki page that holds a pattern.
const PatternPrefix = "run/"

// Pattern is a page that says how to run something.
type Pattern struct {
	Words string // what the page says before its layers
	Layers
}

// ParsePattern reads Markdown whose last json block holds the layers, or bare JSON.
func ParsePattern(page string) (Pattern, error) {
	var p Pattern
	var err error
	p.Words, err = parsePage(page, &p.Layers)
	return p, err
}

// ParseRun reads the body of a run message of either version, and checks it.
func ParseRun(raw json.RawMessage) (Run, error) {
	value, err := decodeJSON(raw, 1)
	if err != nil {
		return Run{}, err
	}
	object, ok := value.(map[string]any)
	if !ok {
		return Run{}, errors.New("run: write an object in { }")
	}
	// Beside the layers, unknown keys are skipped as in any message.
	known := fieldsOf(reflect.TypeFor[Run]())
	maps.DeleteFunc(object, func(key string, _ any) bool { return known[key] == nil })
	var r Run
	if err := convert(object, &r); err != nil {
		return Run{}, err
	}
	if err := r.Choose(); err != nil {
		return Run{}, err
	}
	return r, r.Check()
}

// Message returns r as a run for a node and, if clone is not empty, for that one machine.
func (r Run) Message(node, clone string) Message {
	return Message{To: node, Clone: clone, Run: marshal(r)}
}

// Set applies PATH=JSON, such as limits.wall="2h". What is not JSON is taken as text.
func (l *Layers) Set(assignment string) error {
	path, raw, ok := strings.Cut(assignment, "=")
	if !ok {
		return errors.New(`write PATH=JSON, such as limits.wall=2h or process.hears=["*"]`)
	}
	value, err := decodeJSON([]byte(raw), 1)
	if err != nil {
		if strings.IndexAny(raw, `[{"`) == 0 {
			return err
		}
		value = raw
	}
	tree, err := decodeJSON(marshal(l), 1)
	if err != nil {
		return err
	}
	keys := strings.Split(path, ".")
	if len(keys) > MaxNesting {
		return fmt.Errorf("the path nests deeper than the limit of %d", MaxNesting)
	}
	if tree, err = replace(tree, keys, value); err != nil {
		return at(path, err)
	}
	var changed Layers
	if err := convert(tree, &changed); err != nil {
		return err
	}
	*l = changed
	return nil
}

// replace returns tree with value at the end of keys. A nil value takes the key out.
func replace(tree any, keys []string, value any) (_ any, err error) {
	if len(keys) == 0 {
		return value, nil
	}
	switch tree := tree.(type) {
	case []any:
		i, err := strconv.Atoi(keys[0])
		if err != nil || i < 0 || i >= len(tree) {
			return nil, fmt.Errorf("%q is no place in a list of %d, counted from 0", keys[0], len(tree))
		}
		tree[i], err = replace(tree[i], keys[1:], value)
		return tree, err
	case map[string]any:
		if tree[keys[0]], err = replace(tree[keys[0]], keys[1:], value); tree[keys[0]] == nil {
			delete(tree, keys[0])
		}
		return tree, err
	}
	return replace(map[string]any{}, keys, value)
}
