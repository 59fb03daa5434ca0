// Package lookup holds the tools that find things in a project: cards, search, and the tags that
// let a card find messages.
package lookup

import "ocx/internal/tool"

const group = "Talk"

// Tools returns the package's tools.
func Tools() []*tool.Tool {
	return []*tool.Tool{searchTool, meaningTool, cardTool, cardsTool, tagMessagesTool}
}
