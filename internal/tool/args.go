package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	"ocx/internal/textfile"
)

// dryRun is the input that every tool takes besides its own.
var dryRun = Input{
	Name: "dry_run", Type: Bool, Source: Flag,
	Doc: "make every check, and list the changes instead of making them",
}

// Args are the checked inputs of one call.
type Args struct {
	DryRun bool

	tool   *Tool
	in     any // a pointer to the tool's input struct
	onHost bool
}

// MarshalJSON gives the tool's own inputs, for a door that forwards them.
func (a Args) MarshalJSON() ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(a.in)
	return body.Bytes(), err
}

// Decode reads a tool's inputs from a JSON object. No body is an empty object,
// and a null is an input left out.
func (t *Tool) Decode(body []byte) (Args, error) {
	body = []byte(textfile.Unmarked(string(body)))
	var object map[string]json.RawMessage
	if len(bytes.TrimSpace(body)) > 0 {
		err := json.Unmarshal(body, &object)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return Args{}, t.invalid("the input is not JSON: %v, at byte %d", syntax, syntax.Offset)
		} else if err != nil {
			return Args{}, t.invalid("the input must be a JSON object")
		}
	}
	maps.DeleteFunc(object, func(_ string, raw json.RawMessage) bool { return string(raw) == "null" })
	return bind(t, object, t.setJSON)
}

// Parse reads a tool's inputs from words: those of a command line, query or form.
func (t *Tool) Parse(words map[string][]string) (Args, error) {
	return bind(t, words, t.setWords)
}

// bind holds the rules that JSON and words share. Set stores one given value.
func bind[V any](t *Tool, given map[string]V, set func(Input, reflect.Value, V) error) (Args, error) {
	args := Args{tool: t, in: reflect.New(t.in).Interface()}
	keys := map[string]string{} // by input, the key that gave it
	for _, key := range slices.Sorted(maps.Keys(given)) {
		var field reflect.Value
		in, known := t.Input(key)
		switch {
		case known:
			field = args.field(in)
		case canonical(key) == dryRun.Name:
			in, field = dryRun, reflect.ValueOf(&args.DryRun).Elem()
		default:
			return Args{}, t.unknownInput(key)
		}
		if first, twice := keys[in.Name]; twice {
			return Args{}, t.invalid("%s and %s are the same input; give only one", first, key)
		}
		keys[in.Name] = key
		if err := set(in, field, given[key]); err != nil {
			return Args{}, err
		}
	}
	for _, in := range t.Inputs() {
		if in.Required && keys[in.Name] == "" {
			return Args{}, t.Missing(in, in.Name)
		}
	}
	return args, args.check()
}

func (t *Tool) setJSON(in Input, field reflect.Value, raw json.RawMessage) error {
	if !utf8.Valid(raw) || hasLoneSurrogate(raw) {
		return t.notUTF8(in)
	}
	if err := json.Unmarshal(raw, field.Addr().Interface()); err != nil {
		if in.Source == Stdin {
			return t.invalid("%s must be %s", in.Name, in.Type.phrase()) // its value is a secret
		}
		return t.invalid("%s must be %s, not %.40s", in.Name, in.Type.phrase(), raw)
	}
	return nil
}

// hasLoneSurrogate reports whether raw escapes half of a UTF-16 pair, which
// encoding/json would silently turn into U+FFFD.
func hasLoneSurrogate(raw []byte) bool {
	var awaited bool // the last escape was the first half of a pair
	for i := 0; i < len(raw); i++ {
		var unit uint64
		if raw[i] == '\\' {
			if i++; raw[i] == 'u' {
				unit, _ = strconv.ParseUint(string(raw[i+1:i+5]), 16, 16) // raw is valid JSON
				i += 4
			}
		}
		if second := unit&0xFC00 == 0xDC00; second != awaited {
			return true
		}
		awaited = unit&0xFC00 == 0xD800
	}
	return false
}

func (t *Tool) setWords(in Input, field reflect.Value, words []string) error {
	if in.Type == Strings {
		field.Set(reflect.ValueOf(words))
		return nil
	}
	if len(words) != 1 {
		return t.invalid("%s takes one value, but was given %d", in.Name, len(words))
	}
	word, ok := words[0], true
	switch {
	case in.Type == String:
		field.SetString(word)
	case in.Type == Bool && (word == "" || word == "on"): // ?wait, and a ticked box
		field.SetBool(true)
	case in.Type == Bool:
		value, err := strconv.ParseBool(word)
		field.SetBool(value)
		ok = err == nil
	case word != "" || in.Required: // a form sends the numbers left blank too
		value, err := strconv.ParseInt(word, 10, field.Type().Bits())
		field.SetInt(value)
		ok = err == nil
	}
	if !ok {
		return t.invalid("%s must be %s, not %.40q", in.Name, in.Type.phrase(), word)
	}
	return nil
}

// check holds every text to UTF-8 and to its choices.
func (a Args) check() error {
	for _, in := range a.tool.Inputs() {
		var texts []string
		switch field := a.field(in); {
		case in.Type == String && (in.Required || !field.IsZero()):
			texts = []string{field.String()}
		case in.Type == Strings:
			texts = field.Convert(reflect.TypeOf(texts)).Interface().([]string)
		}
		for _, text := range texts {
			if !utf8.ValidString(text) {
				return a.tool.notUTF8(in)
			}
			if in.Choices != nil && !slices.Contains(in.Choices, text) {
				return a.tool.invalid("%s must be %s, not %.40q", in.Name, oneOf(in.Choices), text)
			}
		}
	}
	return nil
}

func (a Args) field(in Input) reflect.Value {
	return reflect.ValueOf(a.in).Elem().FieldByIndex(in.index)
}

// Prepare runs the input's Prepare method, if it has one, in the working folder
// dir. Only a door on the caller's own machine may call it.
func (a Args) Prepare(ctx context.Context, dir string) error {
	in, ok := a.in.(interface {
		Prepare(context.Context, string) error
	})
	if !ok {
		return nil
	}
	if err := in.Prepare(ctx, dir); err != nil {
		return err
	}
	return a.check()
}

// MoveToHost reports whether these inputs take a server tool to the caller's own
// machine, where it needs no server and no letters. Repository is the file that
// the door was told to work on, or "". Only a door on that machine may call it.
func (a *Args) MoveToHost(repository string) bool {
	in, ok := a.in.(interface{ OnHost(string) bool })
	a.onHost = ok && in.OnHost(repository)
	return a.onHost
}

// NeedsStdin reports whether the other inputs call for one from standard input.
func (a Args) NeedsStdin() bool {
	in, ok := a.in.(interface{ NeedsStdin() bool })
	return !ok || in.NeedsStdin()
}

// Missing is the error for a required input left out, which a door knows as name.
func (t *Tool) Missing(in Input, name string) error {
	if in.Doc == "" {
		return t.invalid("%s needs %s", t.Name, name)
	}
	return t.invalid("%s needs %s: %s", t.Name, name, in.Doc)
}

func (t *Tool) unknownInput(key string) error {
	known := []string{dryRun.Name}
	for _, in := range t.Inputs() {
		if in.Source != Hidden {
			known = append(known, in.Name)
		}
		if in.Alias != "" {
			known = append(known, in.Alias)
		}
	}
	return t.invalid("%s has no input named %.60q%s", t.Name, key, didYouMean(key, known))
}

func (t *Tool) notUTF8(in Input) error {
	return Errorf(Invalid, "%s is not UTF-8 text", in.Name).WithFix("convert it to UTF-8, for example with iconv")
}

func (t *Tool) invalid(format string, args ...any) error {
	return Errorf(Invalid, format, args...).WithFix("ocx help %s", t.Command())
}

func (t Type) phrase() string {
	switch t {
	case Bool:
		return "true or false"
	case Int:
		return "a whole number"
	case Strings:
		return "a list of strings"
	default:
		return "a string"
	}
}
