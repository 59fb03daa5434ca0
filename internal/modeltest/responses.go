package modeltest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// readResponses reads a request to OpenAI's API.
func readResponses(r *Request) error {
	var body struct {
		Model string
		Tools offered
		Input []struct {
			Type, Role      string
			Content, Output content
			Tools           offered
		}
	}
	if err := json.Unmarshal([]byte(r.Body), &body); err != nil {
		return err
	}
	r.Model, r.tools, r.Aside = body.Model, body.Tools.names(), len(body.Tools) == 0
	for _, item := range body.Input {
		switch {
		case len(item.Tools) > 0:
			r.Aside = false
		case strings.HasSuffix(item.Type, "_call_output"):
			r.Items = append(r.Items, Item{Result, item.Output.String()})
		case item.Role != "":
			r.Items = append(r.Items, Item{item.Role, item.Content.String()})
		}
	}
	return nil
}

func writeResponse(s stream, r Request, step Step) {
	id, item := fmt.Sprint("resp_", r.number), r.outputItem(step)
	item["id"] = fmt.Sprint("item_", r.number)
	s.send("response.created", object{"response": object{"id": id, "model": r.Model, "status": "in_progress"}})
	s.send("response.output_item.added", object{"output_index": 0, "item": item})
	s.send("response.output_item.done", object{"output_index": 0, "item": item})
	s.send("response.completed", object{"response": object{
		"id": id, "model": r.Model, "status": "completed", "output": []object{item},
		"usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens},
	}})
}

func (r Request) outputItem(step Step) object {
	if step.Say != "" {
		return object{"type": "message", "role": Assistant, "content": []object{{"type": "output_text", "text": step.Say}}}
	}
	name, input := r.call(step)
	item := object{"type": "function_call", "call_id": fmt.Sprint("call_", r.number), "name": name, "arguments": encode(input)}
	switch {
	case len(r.tools) == 0: // Newer models call their tools from JavaScript.
		delete(item, "arguments")
		item["type"], item["name"], item["input"] = "custom_tool_call", "exec", fmt.Sprintf("text(await tools.%s(%s))", name, encode(input))
	case step.Tool != "" && slices.Contains(r.tools, mcpServer):
		item["namespace"], item["name"] = mcpServer, step.Tool
	}
	return item
}
