package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"ocx/internal/suggest"
)

// decodeJSON reads one JSON value that starts on line firstLine of its file, keeping numbers exact.
func decodeJSON(raw []byte, firstLine int) (any, error) {
	var probe json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(raw, &probe)); ok {
		before := raw[:max(syntax.Offset-1, 0)]
		column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
		return nil, fmt.Errorf("line %d, column %d: %w", firstLine+bytes.Count(before, []byte("\n")), column, syntax)
	}
	d := json.NewDecoder(bytes.NewReader(raw))
	d.UseNumber()
	var v any
	if err := d.Decode(&v); err != nil {
		return nil, err
	}
	if nesting(v) > MaxNesting {
		return nil, fmt.Errorf("the JSON nests deeper than the limit of %d", MaxNesting)
	}
	return v, nil
}

func nesting(v any) int {
	var inner []any
	switch v := v.(type) {
	case map[string]any:
		inner = slices.Collect(maps.Values(v))
	case []any:
		inner = v
	default:
		return 0
	}
	deepest := 0
	for _, x := range inner {
		deepest = max(deepest, nesting(x))
	}
	return 1 + deepest
}

// decodeStrictly is json.Unmarshal with messages for people, and no key skipped.
func decodeStrictly(raw []byte, into any) error {
	v, err := decodeJSON(raw, 1)
	if err != nil {
		return err
	}
	return convert(v, into)
}

func convert(v, into any) error {
	if err := conform(v, reflect.TypeOf(into), ""); err != nil {
		return err
	}
	return json.Unmarshal(marshal(v), into)
}

// conform checks that the decoded value v fits type t, and gives version 1 keys their present names.
func conform(v any, t reflect.Type, path string) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if v == nil || t.Kind() == reflect.Interface {
		return nil
	}
	if u, ok := reflect.New(t).Interface().(json.Unmarshaler); ok {
		return at(path, u.UnmarshalJSON(marshal(v)))
	}
	switch v := v.(type) {
	case map[string]any:
		if t.Kind() == reflect.Struct || t.Kind() == reflect.Map {
			return conformObject(v, t, path)
		}
	case []any:
		if t.Kind() == reflect.Slice {
			for i, item := range v {
				if err := conform(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i)); err != nil {
					return err
				}
			}
			return nil
		}
	case json.Number:
		if d, err := ParseDollars(v.String()); err == nil && d > 0 && t == reflect.TypeFor[Dollars]() {
			return nil
		}
		if n, err := v.Int64(); err == nil && n >= 0 && (t.Kind() == reflect.Int || t.Kind() == reflect.Int64) {
			return nil
		}
	default:
		if reflect.TypeOf(v).Kind() == t.Kind() {
			return nil
		}
	}
	return at(path, errors.New("write "+shapeOf(t)))
}

func conformObject(object map[string]any, t reflect.Type, path string) error {
	var fields map[string]reflect.Type
	if t.Kind() == reflect.Struct {
		fields = fieldsOf(t)
		for _, f := range reflect.VisibleFields(t) {
			old := f.Tag.Get("v1")
			if v, used := object[old]; used && old != "" {
				if _, both := object[keyOf(f)]; both {
					return at(path, fmt.Errorf("%q is the old name of %q; keep one of them", old, keyOf(f)))
				}
				object[keyOf(f)] = v
				delete(object, old)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		inner, known := fields[key]
		if t.Kind() == reflect.Map {
			inner = t.Elem()
		} else if !known {
			return at(path, fmt.Errorf("unknown key %q; %s", key, suggest.Hint(key, slices.Collect(maps.Keys(fields)))))
		}
		if err := conform(object[key], inner, strings.TrimPrefix(path+"."+key, ".")); err != nil {
			return err
		}
	}
	return nil
}

// fieldsOf returns the types of a struct's fields by their JSON keys.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(t) {
		if !f.Anonymous {
			fields[keyOf(f)] = f.Type
		}
	}
	return fields
}

func keyOf(f reflect.StructField) string {
	key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return key
}

func shapeOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text in double quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number, not below zero"
	case reflect.Float64:
		return "a number of US dollars above zero, such as 50 or 0.25"
	case reflect.Slice:
		return "a list in [ ]"
	}
	return "an object in { }"
}

func at(path string, err error) error {
	if err == nil || path == "" {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}
