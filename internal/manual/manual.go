// Package manual writes the tool reference, in Markdown, from the tools' own
// definitions, so that it cannot drift from them.
package manual

import (
	"bytes"
	_ "embed" // for the introduction
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"ocx/internal/tool"
)

//go:embed introduction.md
var introduction string

// Tools returns the text of docs/tools.md.
func Tools(tools []*tool.Tool) []byte {
	var b bytes.Buffer
	b.WriteString(introduction)
	b.WriteString("\n## All tools\n\n| Group | Tools |\n|---|---|\n")
	groups := tool.Groups(tools)
	for _, group := range groups {
		var links []string
		for _, t := range group {
			links = append(links, fmt.Sprintf("[%s](#%[1]s)", t.Name))
		}
		row(&b, escape(group[0].Group), strings.Join(links, ", "))
	}
	for _, group := range groups {
		fmt.Fprintf(&b, "\n## %s tools\n", escape(group[0].Group))
		for _, t := range group {
			fmt.Fprintf(&b, "\n### %s\n\n%s\n\n```\n%s\n```\n\n%s\n", t.Name, escape(t.Doc), t.Usage(), conditions(t))
			inputs(&b, t)
			result(&b, t)
		}
	}
	return b.Bytes()
}

func conditions(t *tool.Tool) string {
	text := map[tool.Place]string{
		tool.Server:   "Runs on the server.",
		tool.Checkout: "Runs in your checkout.",
		tool.Host:     "Runs on your machine.",
	}[t.Where]
	if t.Needs != "" {
		text += " Needs the capability " + t.Letters() + "."
	}
	if !t.Changes {
		text += " Changes nothing."
	}
	return text
}

func inputs(b *bytes.Buffer, t *tool.Tool) {
	header := "\n| Input | Command line | Type | Meaning |\n|---|---|---|---|\n"
	for _, in := range t.Inputs() {
		if in.Source == tool.Hidden {
			continue
		}
		kind := string(in.Type)
		if in.Required {
			kind += ", required"
		}
		b.WriteString(header)
		header = ""
		row(b, "`"+in.Name+"`", "`"+in.Usage()+"`", kind, escape(in.Help()))
	}
}

func result(b *bytes.Buffer, t *tool.Tool) {
	schema, err := t.ResultSchema()
	if err != nil {
		fmt.Fprintf(b, "\nIts result has no schema: %s\n", escape(err.Error()))
		return
	}
	if len(schema.Properties) > 0 {
		b.WriteString("\n| Result | Type | Meaning |\n|---|---|---|\n")
		fields(b, schema, "")
	}
}

// fields writes a row for each field of an object, and of the objects within it.
func fields(b *bytes.Buffer, object *jsonschema.Schema, prefix string) {
	for _, name := range object.PropertyOrder {
		field, path := object.Properties[name], prefix+name
		row(b, "`"+path+"`", typeOf(field), escape(field.Description))
		for field.Items != nil {
			field, path = field.Items, path+"[]"
		}
		fields(b, field, path+".")
	}
}

func typeOf(schema *jsonschema.Schema) string {
	if schema.Items != nil {
		return "list of " + typeOf(schema.Items)
	}
	for _, name := range append([]string{schema.Type}, schema.Types...) {
		if name != "" && name != "null" {
			return name
		}
	}
	return "any"
}

func row(b *bytes.Buffer, cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(b, "| %s ", strings.NewReplacer("|", `\|`, "\n", " ").Replace(cell))
	}
	b.WriteString("|\n")
}

// escape keeps plain text from being read as markup, but leaves code spans be.
func escape(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = strings.NewReplacer(`\`, `\\`, "<", `\<`, "*", `\*`, "$", `\$`).Replace(parts[i])
	}
	return strings.Join(parts, "`")
}
