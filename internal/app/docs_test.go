package app

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"

	"ocx/internal/manual"
	"ocx/internal/protocol"
	"ocx/patterns"
)

var update = flag.Bool("update", false, "write the generated docs again")

func TestGeneratedDocs(t *testing.T) {
	schemas, err := manual.Schemas()
	if err != nil {
		t.Fatal(err)
	}
	files := map[string][]byte{"tools.md": manual.Tools(Tools())}
	for name, text := range schemas {
		files["schemas/"+name] = text
	}
	for name, want := range files {
		path := filepath.Join("../../docs", name)
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		got, _ := os.ReadFile(path) // A missing file differs too.
		if diff := cmp.Diff(string(want), string(got)); diff != "" {
			t.Errorf("docs/%s is out of date; run make docs\n%.1000s", name, diff)
		}
	}
}

func TestTheSchemaFitsTheShippedPatterns(t *testing.T) {
	schemas, err := manual.Schemas()
	var schema jsonschema.Schema
	if err != nil || json.Unmarshal(schemas["pattern.json"], &schema) != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	if resolved.Validate(map[string]any{"process": map[string]any{"command": "make"}}) == nil {
		t.Error("the schema takes a command that is no list")
	}
	shipped, err := patterns.Shipped()
	if err != nil {
		t.Fatal(err)
	}
	for name, page := range shipped {
		pattern, err := protocol.ParsePattern(page)
		text, _ := json.Marshal(pattern.Layers)
		var value any
		if err != nil || json.Unmarshal(text, &value) != nil {
			t.Fatal(name, err)
		}
		if err := resolved.Validate(value); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
