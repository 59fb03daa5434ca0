package about

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"ocx/internal/tool"
)

// Describe gives the schemas of tools.
var Describe = tool.Define(tool.Spec{
	Name: "describe", Group: group,
	Doc: "Give the JSON Schemas of a tool's input and result, or of every tool's.",
}, describe)

type describeInput struct {
	Tool string `json:"tool,omitempty" arg:"optional" doc:"the tool; all of them if none is named"`
	vantage
}

type describeResult struct {
	Tools  []description      `json:"tools" doc:"the tools, as list gives them, with their schemas"`
	Answer *jsonschema.Schema `json:"answer" doc:"the schema of the answer that holds every result"`
}

type description struct {
	entry
	Input  *jsonschema.Schema `json:"input" doc:"the schema of its input"`
	Result *jsonschema.Schema `json:"result" doc:"the schema of its result"`
}

func describe(_ context.Context, call *tool.Call, in describeInput) (result describeResult, err error) {
	tools := call.Tools
	if in.Tool != "" {
		t, err := tool.Find(call.Tools, in.Tool)
		if err != nil {
			return result, err
		}
		tools = []*tool.Tool{t}
	}
	for _, t := range tools {
		schema, err := t.ResultSchema()
		if err != nil {
			return result, fmt.Errorf("describing the result of %s: %w", t.Name, err)
		}
		result.Tools = append(result.Tools, description{entryOf(t, in.door(call), call.Caller), t.InputSchema(), schema})
	}
	result.Answer, err = tool.SchemaOf(reflect.TypeFor[tool.Answer](), nil)
	return result, err
}

func (r describeResult) Show(page *tool.Page) {
	for _, d := range r.Tools {
		page.Heading("%s", d.Name)
		page.Text(d.Doc)
		page.Field("Usage", d.Usage)
		page.Field("Runs on", d.Where)
		if d.Needs != "" {
			page.Field("Needs", tool.Spec{Needs: d.Needs}.Letters())
		}
		if d.Withheld != "" {
			page.Field("Withheld", d.Withheld)
		}
		if len(r.Tools) == 1 {
			page.Field("Input", indented(d.Input))
			page.Field("Result", indented(d.Result))
		}
	}
	if len(r.Tools) > 1 {
		page.Next("ocx describe TOOL", "the schemas of one tool")
		page.Next("ocx --json describe", "the schemas of all")
	}
}

func indented(schema *jsonschema.Schema) string {
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		return err.Error()
	}
	return string(text)
}
