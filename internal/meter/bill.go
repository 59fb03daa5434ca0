package meter

import (
	"slices"
	"strings"

	"ocx/internal/price"
)

const (
	// iterationsPath holds the passes of one of Anthropic's calls. The usage around it leaves out
	// those that compact the conversation or ask another model, though they are billed.
	iterationsPath = "usage.iterations"
	// outputPath holds the items of one of OpenAI's responses, among them each use of the provider's own tools.
	outputPath = "output"

	maxIterations = 256 // further ones are counted with the last
)

// An iteration is one pass of a model within a call.
type iteration struct {
	price.Counts
	kind string
}

// Bill returns all that the call is charged for, pass by pass. The first is of the call's own model.
func (m *Meter) Bill() []price.Counts {
	rest := m.counts
	rest.Input = max(0, rest.Input-m.cached-m.written)
	rest.CacheRead = max(rest.CacheRead, m.cached)
	rest.CacheWrite = max(rest.CacheWrite, m.written)
	var passes []price.Counts
	for _, pass := range m.iterations {
		if pass.kind == "message" || pass.kind == "fallback_message" { // These are in the call's own counts too.
			rest.Input = max(0, rest.Input-pass.Input)
			rest.Output = max(0, rest.Output-pass.Output)
			rest.CacheRead = max(0, rest.CacheRead-pass.CacheRead)
			rest.CacheWrite = max(0, rest.CacheWrite-pass.CacheWrite)
			rest.CacheWriteHour = max(0, rest.CacheWriteHour-pass.CacheWriteHour)
		}
		if pass.Model == "" || pass.Model == rest.Model {
			pass.Model = rest.Model
			pass.Premium = rest.Premium
		}
		passes = append(passes, pass.Counts)
	}
	return slices.Insert(passes, 0, rest)
}

func (m *Meter) enters(path string) bool {
	if path == iterationsPath {
		m.iterations = nil // A stream gives the whole list again.
	}
	return path == iterationsPath || path == outputPath
}

func (m *Meter) item(path string) {
	if path == iterationsPath && len(m.iterations) < maxIterations {
		m.iterations = append(m.iterations, iteration{})
	}
}

// lastIteration returns the iteration that a path lies in, and the rest of the path, or nil.
func (m *Meter) lastIteration(path string) (*iteration, string) {
	key, within := strings.CutPrefix(path, iterationsPath+"."+anyItem+".")
	if !within || len(m.iterations) == 0 {
		return nil, ""
	}
	return &m.iterations[len(m.iterations)-1], key
}

// billText takes note of a string that bears on the bill.
func (m *Meter) billText(path, value string) {
	pass, key := m.lastIteration(path)
	switch {
	case key == "type":
		pass.kind = value
	case key == "model":
		pass.Model = value
	case path == "item.type":
		m.itemKind = value
	case path == outputPath+"."+anyItem+".type":
		m.countTool(value)
	case path == "type":
		m.itemDone = value == "response.output_item.done"
	case path == "usage.speed", path == "message.usage.speed", path == "service_tier", path == "response.service_tier":
		m.counts.Premium = value == "fast" || value == "priority"
	}
}

func (m *Meter) countTool(kind string) {
	switch kind {
	case "web_search_call":
		m.counts.WebSearches++
	case "file_search_call":
		m.counts.FileSearches++
	}
}

// countIn returns the count that a key of a usage object stands for, or nil.
func countIn(c *price.Counts, key string) *int64 {
	switch key {
	case "input_tokens", "prompt_tokens":
		return &c.Input
	case "output_tokens", "completion_tokens":
		return &c.Output
	case "cache_read_input_tokens":
		return &c.CacheRead
	case "cache_creation_input_tokens":
		return &c.CacheWrite
	case "cache_creation.ephemeral_1h_input_tokens":
		return &c.CacheWriteHour
	case "server_tool_use.web_search_requests":
		return &c.WebSearches
	}
	return nil
}
