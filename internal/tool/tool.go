// Package tool says what a tool is, so that each is written once and offered
// at every door.
//
// A tool is a [Spec], an input struct, a result and a function, joined by
// [Define]. A door (the command line, the JSON API, a page, MCP) turns what it
// received into [Args] with [Tool.Decode] or [Tool.Parse], describes the
// circumstances in a [Call], and gets an [Answer] from [Tool.Run]. Doors hold
// no rules, and tools know no door.
//
// # Inputs
//
// Each exported field of the input struct is an [Input] of type string, bool,
// int or []string. Its tags say how it is given:
//
//	json:"name"            required: a positional argument, in field order
//	json:"name,omitempty"  optional: a flag (omitzero does the same)
//	doc:"..."              what it is, for help and schemas
//	arg:"optional"         an optional positional argument
//	arg:"flag"             required, but given as a flag
//	arg:"stdin"            read from standard input, never the command line
//	arg:"hidden"           filled by Prepare, and shown to nobody
//	alias:"other"          a second name
//	choices:"pass,fail"    the only values allowed
//	text:"true"            the value - stands for standard input
//
// # Optional methods
//
// On the input:
//
//	Prepare(ctx, dir string) error  runs first, on the caller's machine only
//	NeedsStdin() bool               false spares the caller the arg:"stdin" input
//	OnHost(repository string) bool  true runs a server tool on the caller's machine; see [Args.MoveToHost]
//
// On the result:
//
//	Follow(ctx, *Call, Remote, In) error  runs afterwards, at the door nearest the caller
//	Failed() bool                         the tool worked, but its news is bad
//	ExitStatus() int                      unless 0, the command line's exit status
//	Show(*Page)                           the result as people read it
//	ShowPlan(*Page)                       what a dry run shows after its list of changes
//	Brief() any                           the result for a voice chat; see [Answer.Brief]
//
// # Changes
//
// A tool makes every change inside [Call.Change]. That is what lets a dry run
// be the same code, and a refusal say truthfully that nothing changed.
package tool

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"ocx/internal/suggest"
)

// A Place is where a tool does its work.
type Place int

// The places.
const (
	Server   Place = iota // beside the repository; other doors forward to it
	Checkout              // in the caller's Fossil checkout
	Host                  // on the caller's machine
)

func (p Place) String() string {
	return [...]string{Server: "server", Checkout: "checkout", Host: "host"}[p]
}

// A Spec is what is known of a tool besides its types.
type Spec struct {
	Name    string // lower case, with underscores between words
	Doc     string // whole sentences; the first can stand alone
	Group   string // the heading it is listed under
	Needs   string // any one of these Fossil capability letters; "" for none
	Where   Place
	Changes bool // whether it can change anything

	// Preview marks a tool whose page is reached by a link that someone else made. The page opens with
	// the dry run of what the link asks for.
	Preview bool

	// Foreground marks a host tool that holds a terminal, or goes on until it is
	// stopped. Only the command line offers it.
	Foreground bool
}

// Command is the name as it is written at the command line.
func (s Spec) Command() string { return strings.ReplaceAll(s.Name, "_", "-") }

// Summary is the first sentence of Doc.
func (s Spec) Summary() string {
	line, _, _ := strings.Cut(s.Doc, "\n\n")
	line = strings.Join(strings.Fields(line), " ")
	if first, _, more := strings.Cut(line, ". "); more {
		return first + "."
	}
	return line
}

// A Tool is one thing that OCX can be asked to do.
type Tool struct {
	Spec

	in, out reflect.Type
	run     func(ctx context.Context, call *Call, in any) (out any, err error)
	follow  func(ctx context.Context, call *Call, remote Remote, in, out any) error

	inputsOnce sync.Once
	inputs     []Input
}

// Define makes a tool of fn. It looks at neither type until it has to, so a
// table of tools adds nothing to the time a program takes to start.
func Define[In, Out any](spec Spec, fn func(context.Context, *Call, In) (Out, error)) *Tool {
	type follower interface {
		Follow(context.Context, *Call, Remote, In) error
	}
	return &Tool{
		Spec: spec,
		in:   reflect.TypeFor[In](),
		out:  reflect.TypeFor[Out](),
		run: func(ctx context.Context, call *Call, in any) (any, error) {
			out, err := fn(ctx, call, *in.(*In))
			return &out, err
		},
		follow: func(ctx context.Context, call *Call, remote Remote, in, out any) error {
			if f, ok := implements[follower](out); ok {
				return f.Follow(ctx, call, remote, *in.(*In))
			}
			return nil
		},
	}
}

// NewResult returns a pointer to an empty result, to decode a remote answer into.
func (t *Tool) NewResult() any { return reflect.New(t.out).Interface() }

// Lookup returns the tool of that name, or nil. Dashes count as underscores.
func Lookup(tools []*Tool, name string) *Tool {
	name = canonical(name)
	if i := slices.IndexFunc(tools, func(t *Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i]
	}
	return nil
}

// Find is [Lookup] with an error that names the nearest tool.
func Find(tools []*Tool, name string) (*Tool, error) {
	if t := Lookup(tools, name); t != nil {
		return t, nil
	}
	var known, family []string
	for _, t := range tools {
		known = append(known, t.Name)
		if strings.HasPrefix(t.Name, canonical(name)+"_") {
			family = append(family, t.Name)
		}
	}
	hint := didYouMean(name, known)
	if len(family) > 0 {
		hint = "; did you mean " + oneOf(family) + "?"
	}
	return nil, Errorf(NotFound, "there is no tool named %.60q%s", name, hint).WithFix("ocx help")
}

// Groups splits tools by Spec.Group, in order of first appearance.
func Groups(tools []*Tool) [][]*Tool {
	var groups [][]*Tool
	for _, t := range tools {
		i := slices.IndexFunc(groups, func(g []*Tool) bool { return g[0].Group == t.Group })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], t)
	}
	return groups
}

func canonical(name string) string { return strings.ReplaceAll(name, "-", "_") }

// didYouMean ends a complaint about word with the nearest known one, if any is near.
func didYouMean(word string, known []string) string {
	if near := suggest.Nearest(canonical(word), known); near != "" {
		return "; did you mean " + near + "?"
	}
	return ""
}

// oneOf writes "a, b or c".
func oneOf(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// implements finds the methods I on v, whether v or their receiver is the pointer.
func implements[I any](v any) (found I, ok bool) {
	value := reflect.ValueOf(v)
	for value.Kind() == reflect.Pointer {
		value = value.Elem()
	}
	if !value.IsValid() {
		return found, false
	}
	if !value.CanAddr() {
		addressable := reflect.New(value.Type()).Elem()
		addressable.Set(value)
		value = addressable
	}
	return reflect.TypeAssert[I](value.Addr())
}
