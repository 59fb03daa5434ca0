package tool

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// MaxText is the most bytes that a door reads for one text: what a post holds.
const MaxText = 4 << 20

// A Type is what an input holds.
type Type string

// The types.
const (
	String  Type = "string"
	Bool    Type = "boolean"
	Int     Type = "integer"
	Strings Type = "list"
)

// A Source is how an input is given at the command line.
type Source int

// The sources.
const (
	Positional Source = iota
	Flag
	Stdin
	Hidden
)

// An Input is one field of a tool's input struct.
type Input struct {
	Name     string
	Alias    string
	Doc      string
	Type     Type
	Source   Source
	Required bool
	Choices  []string
	Text     bool // a long text, which the command line can read from standard input

	index []int
}

// Inputs returns the tool's inputs in field order. It panics if the input
// struct breaks the rules in the package comment.
func (t *Tool) Inputs() []Input {
	t.inputsOnce.Do(func() {
		for _, field := range jsonFields(t.in) {
			t.inputs = append(t.inputs, inputOf(field))
		}
	})
	return t.inputs
}

// Input returns the input with that name or alias. Dashes count as underscores.
func (t *Tool) Input(name string) (Input, bool) {
	name = canonical(name)
	for _, in := range t.Inputs() {
		if name == canonical(in.Name) || (name != "" && name == canonical(in.Alias)) {
			return in, true
		}
	}
	return Input{}, false
}

func inputOf(field jsonField) Input {
	in := Input{
		Name:     field.name,
		Alias:    field.Tag.Get("alias"),
		Doc:      field.Tag.Get("doc"),
		Required: !field.optional,
		Text:     field.Tag.Get("text") == "true",
		index:    field.Index,
	}
	if choices := field.Tag.Get("choices"); choices != "" {
		in.Choices = strings.Split(choices, ",")
	}
	switch kind := field.Type.Kind(); {
	case kind == reflect.String:
		in.Type = String
	case kind == reflect.Bool:
		in.Type = Bool
	case kind == reflect.Int || kind == reflect.Int64:
		in.Type = Int
	case kind == reflect.Slice && field.Type.Elem() == reflect.TypeFor[string]():
		in.Type = Strings
	default:
		panic(fmt.Sprintf("tool: input %s cannot be of type %s", in.Name, field.Type))
	}
	switch arg := field.Tag.Get("arg"); arg {
	case "":
		if field.optional {
			in.Source = Flag
		}
	case "optional":
		in.Required = false
	case "flag":
		in.Source, in.Required = Flag, true
	case "stdin":
		in.Source = Stdin
	case "hidden":
		in.Source, in.Required = Hidden, false
	default:
		panic(fmt.Sprintf("tool: input %s has the unknown tag arg:%q", in.Name, arg))
	}
	return in
}

// Flag is the input's name as a flag, without the leading dashes.
func (in Input) Flag() string { return strings.ReplaceAll(in.Name, "_", "-") }

// Placeholder stands for the input's value in a line of usage.
func (in Input) Placeholder() string {
	switch {
	case len(in.Choices) > 0:
		return strings.Join(in.Choices, "|")
	case in.Type == Int && in.Source == Flag:
		return "N"
	default:
		return strings.ToUpper(in.Name)
	}
}

// Usage is the input as it is written at the command line.
func (in Input) Usage() string {
	usage := in.Placeholder()
	switch {
	case in.Source == Stdin:
		return "< " + usage
	case in.Source == Flag && in.Type == Bool:
		return "--" + in.Flag()
	case in.Source == Flag:
		usage = "--" + in.Flag() + " " + usage
	}
	if in.Type == Strings {
		usage += "..."
	}
	return usage
}

// Help is Doc, and whatever else a person at the command line needs to know.
func (in Input) Help() string {
	var notes []string
	if in.Doc != "" {
		notes = append(notes, in.Doc)
	}
	if in.Alias != "" && in.Source == Flag {
		notes = append(notes, "also --"+in.Alias)
	}
	if in.Text {
		notes = append(notes, "- reads standard input")
	}
	return strings.Join(notes, "; ")
}

// Usage is the shape of a command line that calls the tool.
func (t *Tool) Usage() string {
	words := []string{"ocx", t.Command()}
	for _, source := range []Source{Positional, Flag, Stdin} {
		for _, in := range t.Inputs() {
			switch {
			case in.Source != source:
			case in.Required:
				words = append(words, in.Usage())
			default:
				words = append(words, "["+in.Usage()+"]")
			}
		}
	}
	return strings.Join(words, " ")
}

// A jsonField is a struct field that encoding/json reads and writes.
type jsonField struct {
	reflect.StructField
	name     string
	optional bool
}

func jsonFields(t reflect.Type) []jsonField {
	var fields []jsonField
	for _, field := range reflect.VisibleFields(t) {
		tag := strings.Split(field.Tag.Get("json"), ",")
		if field.Anonymous || !field.IsExported() || tag[0] == "-" {
			continue
		}
		optional := slices.Contains(tag[1:], "omitempty") || slices.Contains(tag[1:], "omitzero")
		fields = append(fields, jsonField{field, cmp.Or(tag[0], field.Name), optional})
	}
	return fields
}
