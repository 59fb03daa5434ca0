package tool_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/tool"
)

func TestInputSchema(t *testing.T) {
	schema := send.InputSchema()
	got := [][]string{schema.Required, schema.PropertyOrder, {schema.Properties["text"].Description}}
	want := [][]string{
		{"text", "pattern"},
		{"text", "run", "pattern", "login", "verdict", "with", "max_age", "wait", "dry_run"},
		{"what to do"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

type post struct {
	Hash    string            `json:"hash" doc:"its name"`
	Time    time.Time         `json:"time"`
	Content []byte            `json:"content"`
	Message json.RawMessage   `json:"message"`
	Tags    map[string]string `json:"tags"`
	Parent  *post             `json:"parent"`
}

type thread struct {
	Posts []struct {
		Post *post  `json:"post"`
		From string `json:"from" doc:"its sender"`
	} `json:"posts"`
	Flat []struct{ post } `json:"flat"`
}

func TestResultsFitTheirSchema(t *testing.T) {
	schema, err := tool.SchemaOf(reflect.TypeFor[thread](), nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := schema.Properties["posts"].Items.Properties["from"].Description; got != "its sender" {
		t.Errorf("nested description = %q", got)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	full := post{Content: []byte{1}, Message: json.RawMessage(`{"a":1}`), Tags: map[string]string{"a": "b"}, Parent: &post{}}
	for _, result := range []thread{{}, {Flat: []struct{ post }{{full}, {}}}} {
		encoded, err := json.Marshal(result)
		if err != nil {
			t.Fatal(err)
		}
		var value any
		if err := json.Unmarshal(encoded, &value); err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(value); err != nil {
			t.Errorf("%s: %v", encoded, err)
		}
	}
}

func TestShowFallsBackToJSON(t *testing.T) {
	result := json.RawMessage(`{"z":12345678901234567890,"none":null,"runs":[{"ok":true},"b"]}`)
	want := new(tool.Page)
	want.Field("z", "12345678901234567890")
	want.Field("runs.1.ok", true)
	want.Field("runs.2", "b")
	if diff := cmp.Diff(want, tool.Show(result)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
