package tool

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

// InputSchema describes the JSON object that [Tool.Decode] takes, leaving out
// hidden inputs and aliases.
func (t *Tool) InputSchema() *jsonschema.Schema {
	schema := &jsonschema.Schema{
		Type:                 "object",
		Properties:           map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	add := func(in Input) {
		schema.Properties[in.Name] = in.schema()
		schema.PropertyOrder = append(schema.PropertyOrder, in.Name)
		if in.Required {
			schema.Required = append(schema.Required, in.Name)
		}
	}
	for _, in := range t.Inputs() {
		if in.Source != Hidden {
			add(in)
		}
	}
	if t.Changes {
		add(dryRun)
	}
	return schema
}

func (in Input) schema() *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: string(in.Type), Description: in.Doc}
	value := schema
	if in.Type == Strings {
		value = &jsonschema.Schema{Type: string(String)}
		schema.Type, schema.Items = "array", value
	}
	for _, choice := range in.Choices {
		value.Enum = append(value.Enum, choice)
	}
	return schema
}

// ResultSchema describes the tool's result.
func (t *Tool) ResultSchema() (*jsonschema.Schema, error) { return SchemaOf(t.out, nil) }

// SchemaOf describes the JSON of a type, with its doc tags as descriptions. It
// allows fields that it does not name, since a later release may add some.
// shapes describes types that encode themselves; any other such type allows all.
func SchemaOf(t reflect.Type, shapes map[reflect.Type]*jsonschema.Schema) (*jsonschema.Schema, error) {
	opaque := map[reflect.Type]*jsonschema.Schema{}
	findOpaque(t, opaque, map[reflect.Type]bool{})
	maps.Copy(opaque, shapes)
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: opaque})
	if err != nil {
		return nil, err
	}
	annotate(schema, t)
	return schema, nil
}

// findOpaque gives a schema to each type within t whose JSON does not follow
// from its Go shape. A struct that holds itself is opaque too, at every depth.
func findOpaque(t reflect.Type, opaque map[reflect.Type]*jsonschema.Schema, within map[reflect.Type]bool) {
	kind, pointer := t.Kind(), reflect.PointerTo(t)
	switch {
	case pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		opaque[t] = &jsonschema.Schema{Type: "string"}
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()):
		opaque[t] = &jsonschema.Schema{}
	case within[t]:
		opaque[t] = &jsonschema.Schema{Type: "object"}
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		opaque[t] = &jsonschema.Schema{Types: []string{"null", "string"}, ContentEncoding: "base64"}
	case kind == reflect.Struct:
		within[t] = true
		for _, field := range jsonFields(t) {
			findOpaque(field.Type, opaque, within)
		}
		delete(within, t)
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
		findOpaque(t.Elem(), opaque, within)
	}
}

func annotate(schema *jsonschema.Schema, t reflect.Type) {
	if schema == nil {
		return
	}
	switch t.Kind() {
	case reflect.Pointer:
		if len(schema.Types) == 1 { // "null" alone, added to a schema that allowed anything
			schema.Types = nil
		}
		annotate(schema, t.Elem())
	case reflect.Slice, reflect.Array:
		annotate(schema.Items, t.Elem())
	case reflect.Map:
		if schema.Type == "object" { // a nil map is written as null
			schema.Type, schema.Types = "", []string{"null", "object"}
		}
		annotate(schema.AdditionalProperties, t.Elem())
	case reflect.Struct:
		schema.AdditionalProperties = nil
		for _, field := range jsonFields(t) {
			if property := schema.Properties[field.name]; property != nil {
				property.Description = field.Tag.Get("doc")
				annotate(property, field.Type)
			}
		}
	}
}
