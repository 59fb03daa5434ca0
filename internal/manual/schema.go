package manual

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// Schemas returns the protocol's JSON Schemas, made from its types, by the names of their files.
func Schemas() (map[string][]byte, error) {
	files := map[string][]byte{}
	for name, t := range map[string]reflect.Type{
		"message":     reflect.TypeFor[protocol.Message](),
		"run":         reflect.TypeFor[protocol.Run](),
		"pattern":     reflect.TypeFor[protocol.Layers](),
		"environment": reflect.TypeFor[protocol.Environment](),
		"r-senders":   reflect.TypeFor[protocol.RSenders](),
	} {
		schema, err := tool.SchemaOf(t, ownShapes())
		if err != nil {
			return nil, err
		}
		switch name {
		case "message":
			schema.Properties["run"] = &jsonschema.Schema{Ref: "run.json"}
		case "pattern", "environment":
			schema.Properties["version"] = &jsonschema.Schema{Type: "integer", Description: "of this format; by default 1"}
		}
		schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "OCX "+name
		text, err := json.MarshalIndent(schema, "", "  ")
		if err != nil {
			return nil, err
		}
		files[name+".json"] = append(text, '\n')
	}
	return files, nil
}

// ownShapes describes the types that encode themselves.
func ownShapes() map[reflect.Type]*jsonschema.Schema {
	texts := func() *jsonschema.Schema {
		return &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "string"}}
	}
	return map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[protocol.Duration](): {Type: "string", Examples: []any{"90s", "2h", "30d"}},
		reflect.TypeFor[protocol.Size]():     {Types: []string{"string", "integer"}, Examples: []any{"4K", "256M"}},
		reflect.TypeFor[protocol.Network]():  {Types: []string{"boolean", "object"}, Properties: map[string]*jsonschema.Schema{"allow": texts()}},
		reflect.TypeFor[protocol.Choice](): {
			Types: []string{"string", "object"}, Required: []string{"name"},
			Properties: map[string]*jsonschema.Schema{"name": {Type: "string"}, "args": texts(), "set": {Type: "object"}},
		},
	}
}
